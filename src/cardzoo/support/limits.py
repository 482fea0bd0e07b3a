"""Limits that both the Python interface and the command line check. docs/limits.md lists all limits."""

MAX_DEALS = 10_000_000
MAX_STEPS = 10**15
MAX_THREADS = MAX_WORKERS = 256
