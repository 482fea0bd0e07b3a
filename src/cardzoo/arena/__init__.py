"""Tournaments, their statistics and reports, and records of episodes."""
