"""Advice on a position, and the mistakes in played episodes."""
