"""The op functions, family by family."""
