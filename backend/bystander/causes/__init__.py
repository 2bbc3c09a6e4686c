"""What a photo has or lacks, other than its label, and how a model does on real photos with and without it."""
