"""Reviews: what they find, what they must not see, and the command."""

import dataclasses
import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from support import every_game, is_over, legal, started

import cardzoo
from cardzoo.cli import main
from cardzoo.reviews.review import review
from cardzoo.support import progress

FIXTURES = Path(__file__).parents[1] / "fixtures"
RECORD = FIXTURES / "record-v1.jsonl"


def episodes_of(agent, game="six", deals=1, **options):
    agents = {"mine": agent, "other": "heuristic"}
    return list(cardzoo.evaluate(game, agents, deals, record=True, **options).episodes())


def run(*arguments):
    return CliRunner().invoke(main, ["review", *map(str, arguments)], catch_exceptions=False)


@pytest.mark.slow
def test_it_ranks_the_bots_as_tournaments_do():
    deals = {"expert": 8, "greedy": 8, "random": 24}  # the costs of random moves scatter most
    found = [review(episodes_of(name, "la_malilla", deals[name]), "mine", worlds=16) for name in deals]
    lost = [each.points_lost for each in found]
    assert lost == sorted(lost)
    assert found[0].points_lost_ci[0] < 1 < found[-1].points_lost_ci[0]


def test_it_finds_a_blunder_in_an_experts_game():
    (template, _), expert = episodes_of("expert"), cardzoo.make_agent("expert")
    env, actions, planted = started("six", seed=3), [], None
    while not is_over(env):
        action = expert.act(env)
        if planted is None and len(actions) > 14 and len(legal(env)) > 2:
            planted = len(actions), env.view(env.agent_selection), action
            action = min(legal(env), key=expert.probabilities(env)[0].__getitem__)
        actions.append(action)
        env.step(action)
    totals = tuple(env.position()["totals"])
    episode = dataclasses.replace(template, seed=3, episode=0, actions=tuple(actions), totals=totals)
    worst, *others = review(episode, worlds=100).mistakes
    assert (worst.step, worst.position, worst.better) == planted
    assert (worst.episode, worst.seat, worst.action) == (0, planted[1]["to_play"], actions[worst.step])
    assert 2 < worst.cost_ci[0] < worst.cost < worst.cost_ci[1]
    assert all(each.cost < worst.cost_ci[0] for each in others)


def test_noise_alone_costs_nothing_on_average():
    """Before any card is shown, Six's slots are all alike, so whichever move looks best is no better."""
    episodes = episodes_of("random", deals=100)
    found = review(episodes, steps=range(1), judge="random", worlds=4)
    assert found.points_lost_ci[0] < 0 < found.points_lost_ci[1]
    assert len(found.mistakes) < 0.05 * found.decisions


def test_a_cost_is_what_the_better_move_wins_in_the_true_deal_and_does_not_decide_the_order():
    episodes = episodes_of("random", "la_malilla", 2)
    mistakes = review(episodes, "mine", judge="heuristic", worlds=40).mistakes
    for mistake in mistakes:
        episode, env = episodes[mistake.episode], started("la_malilla")
        env.reset(seed=episode.seed, options={"episode": episode.episode})
        for action in episode.actions[: mistake.step]:
            env.step(action)
        both = env.simulator()[[0, 0]]
        rewards = both.step([mistake.better, mistake.action])[0] + both.play_out("heuristic")
        won = (rewards[0] - rewards[1])[mistake.seat] * both.reward_scale
        assert (mistake.cost, *mistake.cost_ci) == pytest.approx([won] * 3, abs=1e-4)
    costs = [each.cost for each in mistakes]
    assert np.mean(costs) > 0 >= min(costs) and costs != sorted(costs, reverse=True)


def test_cards_that_the_player_had_not_seen_change_nothing():
    episode = dataclasses.replace(episodes_of("random")[0], totals=None)
    by_view = {}
    for number in range(2000):
        env = started("six", seed=episode.seed)
        env.reset(seed=episode.seed, options={"episode": number})
        view = json.dumps(env.view(env.agent_selection))
        if view in by_view:
            break
        by_view[view] = number
    one, other = (
        review(dataclasses.replace(episode, episode=each, actions=(5,)), worlds=8, judge="greedy")
        for each in (number, by_view[view])
    )
    assert one == other and one.points_lost != 0
    assert "Points lost with these cards" in str(one)


def test_ctrl_c_keeps_the_finished_episodes(tmp_path, monkeypatch):
    episodes, quick = episodes_of("random", "la_malilla", 3), {"judge": "heuristic", "worlds": 8}
    first = review(episodes[0], **quick)

    def stop_after(decisions):
        def tell(done, total):
            if done >= decisions:
                raise KeyboardInterrupt

        return tell

    partials = []
    for decisions in (1, first.decisions):
        with pytest.raises(KeyboardInterrupt) as stop:
            review(episodes, progress=stop_after(decisions), **quick)
        partials.append(stop.value.partial)
    assert partials == [None, dataclasses.replace(first, partial=True)] and not first.partial

    record, written = tmp_path / "games.jsonl", tmp_path / "review.json"
    record.write_text("\n".join(episode.to_json() for episode in episodes))
    monkeypatch.setattr(progress, "counting", lambda *_: nullcontext(stop_after(first.decisions)))
    result = run(record, "--judge=heuristic", "--worlds=8", "--json", written)
    assert result.exit_code == 130 and "(partial)" in result.stdout
    assert json.loads(written.read_text()) == partials[1].to_dict()


@every_game
@pytest.mark.slow
def test_a_deal_of_a_match_is_reviewed_alone_and_the_same_with_any_workers(game):
    episode = episodes_of("random", game, match=True)[0]
    last = next(step for step, (games, _) in enumerate(episode.steps()) if games.tables["deals_done"][0]) - 1
    steps, told = range(max(last - 20, 0), last + 1), []
    broken_off = dataclasses.replace(episode, actions=episode.actions[: last + 1], totals=None)
    found = review([broken_off], steps=steps, worlds=4, progress=lambda *counts: told.append(counts))
    assert (told[0], told[-1]) == ((0, found.decisions), (found.decisions, found.decisions))
    assert found.deals <= 2 and all(each.step in steps for each in found.mistakes)
    with ThreadPoolExecutor(2) as executor:
        assert review([episode], steps=steps, worlds=4, workers=executor) == found


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"agent": "mine"}, "Choose from: 'greedy', 'random'"),
        ({"records": []}, "episodes of one game"),
        ({"records": [1]}, "a file's path or episodes"),
        ({"records": "missing.jsonl"}, "cannot read"),
        ({"worlds": 1}, "worlds must be a whole number from 2 to 100,000"),
        ({"steps": range(900, 999)}, "no move to review"),
        ({"steps": 3}, "must be a range"),
        ({"judge": "expert+search"}, "cannot play a search's rollouts"),
        ({"seed": -1}, "seed must be"),
    ],
)
def test_bad_arguments_are_refused(arguments, message):
    with pytest.raises(cardzoo.CardzooError, match=message):
        review(**{"records": RECORD} | arguments)


def test_the_command_shows_the_worst_positions_and_keeps_every_key(tmp_path):
    result = run(RECORD, "--agent=random", "--judge=heuristic", "--worlds=8", "--json", tmp_path / "new.json")
    new = json.loads((tmp_path / "new.json").read_text())
    for version in (1, 2):
        old = json.loads((FIXTURES / f"review-v{version}.json").read_text())
        assert old.keys() <= new.keys() and old["mistakes"][0].keys() <= new["mistakes"][0].keys()
    found = review(RECORD, "random", judge="heuristic", worlds=8)
    assert new == found.to_dict()
    assert f"Points lost with these cards: {found.points_lost:.2f}" in result.stdout
    worst = found.mistakes[0]
    assert f"Number {worst.episode + 1}, step {worst.step + 1}, as seat {worst.seat} saw it" in result.stdout
    replayed = CliRunner().invoke(
        main, ["replay", str(RECORD), f"--number={worst.episode + 1}", f"--seat={worst.seat}"]
    )
    drawing = result.stdout.split(" saw it\n")[1].split("\nPlayed: ")[0]
    assert f"{drawing}\nStep {worst.step + 1} of" in replayed.stdout
    assert "would overwrite" in run(tmp_path / "new.json", "--json", tmp_path / "new.json").stderr
