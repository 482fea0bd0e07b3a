"""Training: MaskablePPO against bots, self-play and best responses, in run folders that can be resumed."""
