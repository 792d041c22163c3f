"""Fitted functions that make any user's outputs fair: the re-ranker, the eraser, and saved repairs.

This folder needs NumPy alone.
"""
