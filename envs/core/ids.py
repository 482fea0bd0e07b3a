"""Env ids, which registration needs before any game is imported."""


def env_id(game: str, version: int) -> str:
    """`cardzoo/LaMalilla-v0` for `la_malilla`."""
    return f"cardzoo/{game.title().replace('_', '')}-v{version}"
