"""From a case or a Graph to an exported folder."""
