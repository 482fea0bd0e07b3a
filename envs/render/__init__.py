"""Draws a seat's view as coloured text, a picture or a GIF."""
