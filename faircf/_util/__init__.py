"""Plumbing that knows nothing of recommenders: files, threads, checks and plug-ins."""
