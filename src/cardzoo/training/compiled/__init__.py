"""Self-play with a built-in network in a few long compiled calls, which free the GIL."""
