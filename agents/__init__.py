"""Agents: the baselines, search, trained networks and users' own bots."""
