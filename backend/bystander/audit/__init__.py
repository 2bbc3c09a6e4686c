"""The public API. It loads torch only when a model has to run."""

from bystander.audit.audit import Audit
from bystander.audit.jobs import Jobs
from bystander.store.runs import Run
from bystander.verdicts import Topic, Verdict, default_author
from bystander.views.masks import Colours, MadeObject, Masks
from bystander.views.results import Check, Comparison, Repair, ResultView, Scan
from bystander.views.slicing import Concept, Slicing

__all__ = [
    "Audit",
    "Check",
    "Colours",
    "Comparison",
    "Concept",
    "Jobs",
    "MadeObject",
    "Masks",
    "Repair",
    "ResultView",
    "Run",
    "Scan",
    "Slicing",
    "Topic",
    "Verdict",
    "default_author",
]
