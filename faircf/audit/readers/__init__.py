"""Readers of models as people save them. `ModelFiles` is the way to them."""
