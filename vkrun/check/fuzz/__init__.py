"""Drawing random problems, and shrinking one that fails."""
