"""What is said about the rows: sample sheets, IDs and groups."""
