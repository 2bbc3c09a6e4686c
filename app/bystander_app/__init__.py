"""The dashboard."""

# How the server tells the pages which folder it serves.
SERVED_VARIABLE = "BYSTANDER_SERVED"
