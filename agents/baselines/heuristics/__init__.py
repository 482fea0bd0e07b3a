"""The compiled `greedy` and `heuristic` of each game, in a module named after the game."""
