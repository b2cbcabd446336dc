"""What every part shares: errors, types, Problem, Graph, Plan and findings."""
