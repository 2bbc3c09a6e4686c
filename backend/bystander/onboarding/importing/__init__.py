"""Data that is no plain files is written into the audit once, and read from there like any other."""

FOLDER = "imported"
