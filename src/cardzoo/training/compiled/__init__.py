"""Self-play's work on a built-in network in compiled code, which needs no torch and frees the GIL."""
