"""A user's shader as one more source of a Plan."""
