"""From a Problem and a device's Limits to a Plan."""
