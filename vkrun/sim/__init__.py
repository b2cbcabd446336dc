"""A SPIR-V interpreter that executes a Plan, and finds what a device may hide."""
