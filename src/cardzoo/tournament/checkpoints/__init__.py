"""A tournament's results on disk, and whether they may be used again."""
