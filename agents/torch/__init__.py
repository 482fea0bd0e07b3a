"""Users' own torch models, and what else agents and trainers share of torch."""
