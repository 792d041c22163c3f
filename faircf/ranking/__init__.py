"""From scores to ranked lists: exact top-K, and the re-rankers."""
