"""Users' shaders: their case keys, binding, hooks and fuzzing."""
