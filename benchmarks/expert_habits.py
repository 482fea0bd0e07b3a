"""What the experts do in games among themselves."""

import click
import numpy as np
from experts import DEALS, games_argument, print_header, print_row

import cardzoo
from cardzoo.envs.spite_and_malice.rules import DISCARD, PASS

GAMES, STEPS, SHOWN = 256, 300, 12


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
    print_header("Both seats", "Rules", "Blocked", "Refused to play when ahead", "When behind")
    for name in ("heuristic", "expert"):
        for must_play in (False, True):
            found = cardzoo.evaluate("spite_and_malice", [name, name], DEALS, must_play=must_play)
            shares = ["", ""] if must_play else _refusals(name)
            print_row(f"`{name}`", f"`{must_play=}`", f"{found.cut_short:.1%}", *shares)


def _refusals(name: str) -> list[str]:
    """Of the moments when a pass would block the deal and a card could be played instead, the passes."""
    batch, agent = cardzoo.make_batch("spite_and_malice", GAMES, seed=0), cardzoo.make_agent(name, seed=0)
    leads, passes = [], []
    for _ in range(8 * STEPS):
        seen, masks = batch.observation_layout.decode(batch.observations), batch.action_masks
        would_block = (masks[:, PASS] == 1) & (seen["passes"] > 0) & (seen["has_played"] == 0)
        at_choice = would_block & masks[:, :DISCARD].any(axis=1)
        actions = agent.act_batch(batch)
        leads.append((seen["main_sizes"][:, 1] - seen["main_sizes"][:, 0])[at_choice])
        passes.append(actions[at_choice] == PASS)
        batch.step(actions)
    lead, passed = np.concatenate(leads), np.concatenate(passes)
    return [f"{passed[side].sum():,} of {side.sum():,}" for side in (lead > 0, lead < 0)]


if __name__ == "__main__":
    main()
