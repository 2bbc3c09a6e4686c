"""For those who retrain: which photos to add, which labels to check, and what to put in their loop."""
