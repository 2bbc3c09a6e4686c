"""The public API. It loads torch only when a model has to run."""

from bystander.audit.audit import Audit
from bystander.audit.jobs import Jobs
from bystander.audit.masks import Colours, MadeObject, Masks
from bystander.audit.review import default_author
from bystander.audit.slicing import Concept, Slicing
from bystander.audit.views import Check, Comparison, Repair, ResultView, Scan
from bystander.store.runs import Run
from bystander.verdicts import Topic, Verdict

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
