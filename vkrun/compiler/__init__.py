"""From a Graph and a device's Limits to a Plan."""
