"""Whatever surrounds an answer, the move that was meant is read, or the reply is refused."""

import copy
import functools
import itertools
import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import every_game, play, started

import cardzoo

REASONING = [
    *["First idea: play {}.", "The next best move is {}.", "I will {}.", "{}", "- {}", "Move: {}"],
    *["Not {}!", "Should I {}?", "Hmm, {} is no better, so", "**{}** looks strong", "Options:\n1. {}"],
]
DRAFTS = ["Answer: {}", r"\boxed{{{}}}", "<answer>{}</answer>", '{{"move": "{}"}}']
THOUGHTS = ["<think>{}</think>", "<think>\nAnswer: {}\n</think>", "Answer: {}\n</think>"]
MARKERS = [
    *DRAFTS,
    *["**Answer:** {}", "**Final answer**: `{}`.", "### ANSWER:\n\n{}", "So my answer: *{}*"],
    *[r"The answer is $\boxed{{\text{{{}}}}}$.", "<answer>\n{}\n</answer>", r"Answer: \[\boxed{{{}}}\]"],
]
ENDS = ["", "\n", "<|im_end|>", "<|eot_id|>", "</s>", "<end_of_turn>\n"]
# Each is cut off anywhere, and none ever states a move.
MUSINGS = [
    *["I could {}, but that may lose.", "Let me see. The move {} would be weak.", "If I {}, they win."],
    *["<think>I will {}. Answer: {} </think>", '{{"tried": [{{"move": "{}"}}], "why": "Answer: {}"}}'],
    *["One idea is this: {}. That leaves me with little", "Options:\n- {}\n- {}"],
]


@functools.cache
def decisions(game):
    found = []
    for env in itertools.islice(play(started(game, 3), 3), 40):
        menu = env.describe(env.agent_selection).partition("Your legal moves:\n")[2]
        if len(moves := re.findall(r"^  (\d+): (.*)$", menu, re.MULTILINE)) > 1:
            ways = {int(n): [words, n, f"{n}: {words}", env.action_name(int(n))] for n, words in moves}
            found.append((copy.deepcopy(env), ways))
    return found


class Replies:
    """Draws a decision, the move that is meant, and text that names the others."""

    def __init__(self, game, data):
        self.pick = lambda choices: data.draw(st.sampled_from(choices))
        self.env, ways = decisions(game)[self.pick(range(len(decisions(game))))]
        self.meant = self.pick(list(ways))
        self.move = self.pick(ways[self.meant])
        self.others = [way for action in ways if action != self.meant for way in ways[action]]

    def about_others(self, forms):
        return self.pick(forms).format(self.pick(self.others), self.pick(self.others))

    def lines(self, forms):
        return [self.about_others(forms) for _ in range(self.pick(range(3)))]

    def as_json(self):
        other = self.pick(self.others)
        pairs = [("alternative", other), ("reasoning", f'Answer: {other} }} "no"'), ("or", [{"move": other}])]
        move = int(self.move) if self.move.isdecimal() else self.move
        pairs.insert(self.pick(range(4)), (self.pick(["move", "action", "Answer"]), move))
        return self.pick(["{}", "```json\n{}\n```"]).format(
            json.dumps(dict(pairs), indent=self.pick([None, 2]))
        )

    def read(self, reply):
        try:
            return self.env.parse_action(reply)
        except cardzoo.CardzooError:
            return None


@every_game
@given(data=st.data())
@pytest.mark.slow
def test_a_marked_answer_is_read_whatever_surrounds_it(game, data):
    some = Replies(game, data)
    answer = some.as_json() if some.pick(range(4)) == 3 else some.pick(MARKERS).format(some.move)
    lines = [*some.lines(REASONING + DRAFTS + THOUGHTS), answer, *some.lines(REASONING)]
    reply = some.pick(["\n", "\r\n", "\n\n"]).join(lines) + some.pick(ENDS)
    assert some.read(reply) == some.meant, reply


@every_game
@given(data=st.data())
@pytest.mark.slow
def test_no_other_move_is_ever_read(game, data):
    some = Replies(game, data)
    before, other = "\n".join(some.lines(REASONING + THOUGHTS)), some.pick(some.others)
    stated = some.pick(["I choose {}.", "{}", "My move: {}", "I pick {}, not {}", "Answer: {}. Next is {}."])
    reply = f"{before}\n{stated.format(some.move, other)}{some.pick(ENDS)}"
    assert some.read(reply) in (some.meant, None), reply
    reply = f"{before}\n{some.about_others(DRAFTS)}\nAnswer: {some.pick(['the other one', f'not {other}'])}"
    assert some.read(reply) is None, reply
    musing = some.about_others(MUSINGS)
    reply = musing[: some.pick(range(len(musing), 0, -1))]
    assert some.read(reply) is None, reply
