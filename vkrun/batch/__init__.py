"""Many cases, run in worker processes, so that one bad case costs one case."""
