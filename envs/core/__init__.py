"""What games are made of: cards, chance, the shared table, positions, and the flow of an episode."""
