"""What runs a Plan. No backend knows an operation."""
