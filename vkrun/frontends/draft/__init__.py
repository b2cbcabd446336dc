"""Drafting a case from a shader."""
