"""From stored studies to a table and a plot that set them side by side."""
