"""Results in words, as JUnit XML and as CSV."""
