"""`vkrun compare`: what changed between two reports."""
