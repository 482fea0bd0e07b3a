"""What the experts do in games among themselves."""

import click
import numpy as np
from experts import DEALS, games_argument, print_header, print_row
from scipy import stats

import cardzoo
from cardzoo.envs.spite_and_malice.rules import DISCARD, PASS
from cardzoo.reports.terminal import with_interval

GAMES, STEPS, SHOWN = 128, 1200, 12


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command(help="The action features in which the expert's moves differ most from the heuristic's.")
@games_argument
def differences(games: tuple[str, ...]) -> None:
    for game in games or cardzoo.GAMES:
        batch = cardzoo.make_batch(game, GAMES, seed=0)
        agents = [cardzoo.make_agent(name, seed=0) for name in ("expert", "heuristic")]
        chosen = []
        for _ in range(STEPS):
            features, cells = batch.action_features(), np.flatnonzero(batch.action_masks)
            open_ = np.flatnonzero(batch.action_masks.sum(axis=1) > 1)
            moves = np.array([agent.act_batch(batch) for agent in agents])
            chosen.append(features[cells.searchsorted(open_ * batch.num_actions + moves[:, open_])])
            batch.step(moves[0])
        expert, heuristic = np.concatenate(chosen, axis=1)
        differ = (expert != heuristic).any(axis=1).mean()
        print(f"\n{game}: they differ in {differ:.0%} of {len(expert):,} choices. The mean move of each:")
        print_header("Feature", "`expert`", "`heuristic`", "Meaning")
        gaps = np.abs((expert - heuristic).mean(axis=0)) / (heuristic.std(axis=0) + 1e-6)
        fields = [field for field in batch.action_feature_layout.fields if not field.shape]
        for field in sorted(fields, key=lambda field: -gaps[field.start])[:SHOWN]:
            means = (f"{moves[:, field.start].mean():.3f}" for moves in (expert, heuristic))
            print_row(field.name, *means, field.description)


@main.command(help="Blocked Spite and Malice deals, and who passes although a card could be played.")
def blocking() -> None:
    print_header("Both seats", "Blocked", "With `must_play`")
    for name in ("heuristic", "expert"):
        found = (
            cardzoo.evaluate("spite_and_malice", [name, name], DEALS, must_play=on) for on in (False, True)
        )
        print_row(f"`{name}`", *(f"{each.cut_short:.1%}" for each in found))

    print()
    print_header("The expert is", "Moments", "It passes", "Playing a card instead gains")
    expert = cardzoo.make_agent("expert", seed=0)
    games = _chances_to_block(expert)
    leads = games.running_margins()[np.arange(len(games)), games.seats]
    passes = expert.act_batch(games) == PASS
    gains = _margins_after_a_card(expert, games) - leads
    for standing, chosen in (("ahead", leads > 0), ("behind", leads < 0)):
        sample = gains[chosen & passes]
        interval = stats.ttest_1samp(sample, 0).confidence_interval()
        print_row(standing, chosen.sum(), len(sample), with_interval(sample.mean(), interval))


def _chances_to_block(agent: cardzoo.Agent) -> cardzoo.Simulator:
    """The moments when a pass would block the deal, and a card could be played instead."""
    batch, moments = cardzoo.make_batch("spite_and_malice", 8 * GAMES, seed=0), []
    for _ in range(2 * STEPS):
        seen, masks = batch.observation_layout.decode(batch.observations), batch.action_masks
        would_block = (masks[:, PASS] == 1) & (seen["passes"] > 0) & (seen["has_played"] == 0)
        games = batch.simulator()[would_block & masks[:, :DISCARD].any(axis=1)]
        moments.extend(games.position(row) for row in range(len(games)))
        batch.step(agent.act_batch(batch))
    return cardzoo.make_simulator("spite_and_malice", moments, seed=0)


def _margins_after_a_card(expert: cardzoo.Agent, games: cardzoo.Simulator) -> np.ndarray:
    """Plays the expert's likeliest card in each game, and lets it finish the deal in both seats."""
    movers = games.seats
    rewards, _ = games.step(expert.probabilities(games)[:, :DISCARD].argmax(axis=1))
    rewards += games.play_out(expert, seed=0)
    return rewards[np.arange(len(games)), movers] * games.reward_scale


if __name__ == "__main__":
    main()
