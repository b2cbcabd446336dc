"""The verdict on a watched program: the sanitizer on its dispatches, and hazards between its commands."""
