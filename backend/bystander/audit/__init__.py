"""The public API. It loads torch only when a model has to run."""

from bystander.audit.audit import Audit, default_author
from bystander.audit.jobs import Jobs
from bystander.audit.views import Repair, Scan
from bystander.store.runs import Run
from bystander.store.verdicts import Subject, Verdict

__all__ = ["Audit", "Jobs", "Repair", "Run", "Scan", "Subject", "Verdict", "default_author"]
