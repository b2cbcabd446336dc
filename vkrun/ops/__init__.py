"""The op families, each in a package of its own, and what several of them share."""
