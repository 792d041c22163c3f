"""Declaring a method's hyperparameters, and where a search looks for them."""
