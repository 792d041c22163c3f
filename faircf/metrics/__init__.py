"""What each metric means, how it is computed, and bounds on it."""
