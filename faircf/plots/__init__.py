"""Pictures of training and of the audit, as PNG files."""
