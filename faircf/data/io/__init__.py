"""Tables in any format, as users save them, and downloads of public data."""
