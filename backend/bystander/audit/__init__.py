"""The public API. It loads torch only when a model has to run."""

from bystander.audit.audit import Audit
from bystander.audit.base import default_author
from bystander.audit.jobs import Jobs
from bystander.audit.masks import Masks
from bystander.audit.slicing import Concept, Slicing
from bystander.audit.views import Comparison, Repair, ResultView, Scan
from bystander.store.runs import Run
from bystander.store.verdicts import Subject, Verdict

__all__ = [
    "Audit",
    "Comparison",
    "Concept",
    "Jobs",
    "Masks",
    "Repair",
    "ResultView",
    "Run",
    "Scan",
    "Slicing",
    "Subject",
    "Verdict",
    "default_author",
]
