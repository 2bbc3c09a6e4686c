"""What a job starts from: its context, the loaded data and a loaded model."""
