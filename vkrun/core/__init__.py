"""What every part shares: errors, Plans, Problems, types, and the protocols of families and executors."""
