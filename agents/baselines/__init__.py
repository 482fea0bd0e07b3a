"""The hand-written bots: `random`, `greedy` and `heuristic`."""
