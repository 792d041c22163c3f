"""`faircf reproduce --paper profairrec`: the tables and figures of its slides, on any data."""
