"""Games in words: prompts, and the reading of answers."""
