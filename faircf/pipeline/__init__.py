"""From data to an audited model: training one setting, a study's trials, and repairs."""
