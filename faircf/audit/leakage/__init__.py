"""Attribute inference: how well attackers read a user's group from a model's outputs."""
