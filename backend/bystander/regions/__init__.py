"""Things that recur across the photos, found with no words from the user."""
