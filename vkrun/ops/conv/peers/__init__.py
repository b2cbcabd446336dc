"""How each peer library is asked for a conv."""
