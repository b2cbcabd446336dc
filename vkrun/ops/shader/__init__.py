"""A user's shader as a node: its steps are bound to tensors, and become a Plan."""
