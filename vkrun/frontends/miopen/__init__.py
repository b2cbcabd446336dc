"""Reading MIOpenDriver's command lines."""
