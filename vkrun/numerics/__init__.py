"""What references share: intervals, bounds on sums, activations and the sliding window."""
