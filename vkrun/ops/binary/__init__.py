"""Broadcast binary operations."""
