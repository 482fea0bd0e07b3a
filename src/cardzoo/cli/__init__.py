"""The `cardzoo` command. Each command imports what is slow inside its body, so that `--help` is quick."""

import io
import os
import re
import sys
import warnings
from typing import Any

import click

from cardzoo import BotError, CardzooError, __version__
from cardzoo.cli.advise import advise
from cardzoo.cli.clear_cache import clear_cache
from cardzoo.cli.evaluate import evaluate
from cardzoo.cli.exploit import exploit
from cardzoo.cli.play import play
from cardzoo.cli.replay import replay
from cardzoo.cli.review import review
from cardzoo.cli.train import train

_TORCH_LACKS_MEMORY = re.compile("can't allocate memory|not enough memory|out of memory")


class PlainErrors(click.Command):
    """A command that ends on bad input with its cause, and without a traceback."""

    def invoke(self, ctx: click.Context) -> Any:
        _prepare_streams()
        try:
            with warnings.catch_warnings():
                warnings.showwarning = _show_warning
                return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly when a reader such as `head` has had enough
        except (CardzooError, OSError) as error:
            if isinstance(error, BotError):
                error.save_position()
            raise click.ClickException(str(error)) from None
        except (MemoryError, RuntimeError) as error:
            if isinstance(error, RuntimeError) and not _TORCH_LACKS_MEMORY.search(str(error)):
                raise
            cause = f" ({error})" if str(error) else ""
            raise click.ClickException(f"out of memory{cause}. Ask for less work at once") from None


class _Commands(PlainErrors, click.Group):
    pass


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    click.echo(f"Warning: {message}", err=True)


def _prepare_streams() -> None:
    """A service may start a command without streams, and a pipe on Windows lacks most characters."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode))  # noqa: PTH123, SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")


@click.group(
    cls=_Commands,
    commands=[advise, clear_cache, evaluate, exploit, play, replay, review, train],
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True},
)
@click.version_option(__version__, prog_name="cardzoo")
def main() -> None:
    """Train, benchmark and play bots for four card games."""
