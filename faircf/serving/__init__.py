"""Serving a trained model: answering requests, folding in new users, and exporting vectors."""
