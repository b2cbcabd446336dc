"""The passes that make a network fast. They name ops, and may change how results are rounded."""
