"""The classifiers that attack. `panels.py` says which are used together."""
