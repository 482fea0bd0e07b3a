"""Plays a kept game up to where it was. No name in its file loads any code."""

import sys

from cardzoo.envs.render.course import Course
from cardzoo.records.episodes import Episode, read_line
from cardzoo.registry import game_named
from cardzoo.support.errors import CardzooError
from cardzoo.web.bots import Bots
from cardzoo.web.catalogue import Catalogue
from cardzoo.web.kept import GameFile, Kept
from cardzoo.web.sitting import Sitting


def restored(file: GameFile, catalogue: Catalogue) -> Sitting:
    kept = file.read(Kept)
    try:
        game_named(kept.env_id)
    except CardzooError as error:
        raise CardzooError(f"that game cannot be opened now: {error}") from None
    try:
        episode = _checked_episode(kept)
    except CardzooError as error:  # which may name hidden cards
        print(f"{file.path}: {error}", file=sys.stderr)
        raise CardzooError(f"{file.path} is damaged. The terminal says how.") from None
    course = Course(episode.spec, episode.seed, episode.episode, kept.seat, kept.seatings[0])
    course.seatings = kept.seatings
    course.go_to(episode.actions)
    bots = None if kept.is_record else Bots(catalogue, episode.spec, kept.memories)
    sitting = Sitting(course, bots, list(episode.agents), file)
    sitting.resume(kept)
    return sitting


def _checked_episode(kept: Kept) -> Episode:
    episode = read_line(bytes(kept.record), unfinished=True)
    if episode is None or 0 not in kept.seatings:
        raise CardzooError("it lacks the record or the first seating")
    players, steps = episode.spec.players, len(episode.actions)
    if (kept.seat or 0) >= players or any(len(names) != players for names in kept.seatings.values()):
        raise CardzooError(f"its seats are not those of {players} players")
    is_wound_back = kept.seat is None and kept.step < steps
    if (kept.step != steps and not is_wound_back) or max(kept.to_take_back, *kept.seatings) > steps:
        raise CardzooError(f"its steps do not agree with its {steps} actions")
    return episode
