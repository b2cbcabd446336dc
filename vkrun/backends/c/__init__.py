"""A Plan as a folder: plan.json, modules and data, with the C that replays them."""
