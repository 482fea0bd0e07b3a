"""Users' code as agents: policies, functions and language models."""
