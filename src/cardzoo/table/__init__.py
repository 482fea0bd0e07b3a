"""Draws the games as text and pictures, and serves them to a browser. docs/playing.md shows how."""
