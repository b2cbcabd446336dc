"""A pool run backwards: unpooling, and the gradients."""
