"""The user's own ratings, labels and items: from their tables to one `RawDataset`."""
