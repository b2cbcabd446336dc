"""The machine's files and folders, and text that is safe to show."""
