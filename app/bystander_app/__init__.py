"""The dashboard."""

# How the server tells the pages which folder it serves.
SERVED_VARIABLE = "BYSTANDER_SERVED"
ROOTS_VARIABLE = "BYSTANDER_ROOTS"
WORKERS_VARIABLE = "BYSTANDER_STARTS_WORKERS"
