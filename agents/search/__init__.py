"""`AGENT+search`, and the belief that weights its worlds."""
