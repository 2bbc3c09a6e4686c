"""The one measurement of a model on a cause, and the ranked list that follows from it."""
