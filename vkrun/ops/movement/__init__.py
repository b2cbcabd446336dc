"""Ops that rearrange, repeat or select elements, and resizing."""
