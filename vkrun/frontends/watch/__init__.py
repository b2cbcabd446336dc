"""A running program as a way in: a Vulkan layer records it, and its dispatches become Plans."""
