"""What all games share: cards, chance, records, the compiler and the loops over any game."""
