"""Played episodes: their files, their replay, and arrays to learn from."""
