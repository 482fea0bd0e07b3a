"""Trained networks and the experts, played without torch."""
