"""Elementwise programs, and the functions and activations that are programs of one step."""
