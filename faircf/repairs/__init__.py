"""Repairs as fitted functions, which apply to any user. This folder needs NumPy alone."""
