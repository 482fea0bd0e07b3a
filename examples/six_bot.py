"""A bot for Six. Benchmark it with: cardzoo evaluate six examples/six_bot.py:thrifty"""

DRAW, TAKE, THROW = 6, 7, 8
POINTS = {"K": -1, "A": 1, "T": 10, "J": 10, "Q": 10} | {str(number): number for number in range(2, 10)}


def points(card):
    """A card that is face down comes as None, and counts as about an average one."""
    return 5 if card is None else -2 if card == "JK" else POINTS[card[0]]


def thrifty(view, legal_actions):
    grid = view["grids"][view["to_play"]]
    worst = max(range(6), key=lambda slot: points(grid[slot]))
    if DRAW in legal_actions:
        tempting = TAKE in legal_actions and points(view["discards"][-1]) < points(grid[worst]) - 2
        return TAKE if tempting else DRAW
    if view["held"] is None:
        return legal_actions[0]  # turn a card up
    return THROW if THROW in legal_actions and points(view["held"]) >= points(grid[worst]) else worst
