"""Plots of training, of the audit and of Pareto fronts, drawn with Matplotlib."""
