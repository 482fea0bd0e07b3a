"""`cardzoo clear-cache`."""

import click


@click.command("clear-cache")
def clear_cache() -> None:
    """Delete the compiled code. Each game compiles again on its next use."""
    from cardzoo.envs.jit import cache

    click.echo(f"Cleared {cache.clear_cache()}")
