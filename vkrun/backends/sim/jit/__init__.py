"""From typed values and a subset of Python to machine code. Nothing here knows SPIR-V."""
