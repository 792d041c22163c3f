"""The public functions, one behind each command. `studies` exports them."""
