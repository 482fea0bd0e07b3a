"""Limits that both the Python interface and the command line check. docs/limits.md lists all limits."""

MAX_DEALS = 10_000_000
MAX_GAMES = 1_048_576
MAX_HISTORY = 8192  # rows; no deal is longer
MAX_MEMORY = 1_048_576  # numbers that a policy remembers for each game and seat
MAX_STEPS = 10**15
MAX_THREADS = MAX_WORKERS = 256
