"""The rules, the descriptions and the reading of answers."""

import itertools
import re

import gymnasium
import pytest
from support import (
    GAMES,
    RULE_SETS,
    at,
    env_id,
    every_game,
    every_rule_set,
    legal,
    play,
    started,
    with_hidden_cards_exchanged,
)

import cardzoo

CARD = r"\b(?:[A2-9TJQK][CDHS]|JK)\b"


def listed(env):
    menu = env.describe(env.agent_selection).partition("Your legal moves:\n")[2]
    return {int(number): words for number, words in re.findall(r"^  (\d+): (.*)$", menu, re.MULTILINE)}


@every_rule_set
@pytest.mark.slow
def test_every_legal_action_is_read_back_from_its_name_its_words_and_its_number(game, options):
    forms = itertools.cycle(
        [
            lambda action, words, name: f"Hmm, let me see.\nAnswer: **{name.upper()}**",
            lambda action, words, name: f"I will {words.lower()}.",
            lambda action, words, name: str(action),
            lambda action, words, name: f"`{action}: {words.title()}`",
            lambda action, words, name: f"That leaves little choice. So I pick {action} ({name})",
        ]
    )
    seen = set()
    for env in itertools.islice(play(started(game, 1, **options), 1), 80):
        moves = listed(env)
        assert list(moves) == legal(env)
        for action in set(moves) - seen:
            name = env.action_name(action)
            for answer in (name, moves[action], next(forms)(action, moves[action], name)):
                assert env.parse_action(answer) == action, answer
        seen.update(moves)


@every_rule_set
@pytest.mark.slow
def test_a_description_holds_no_hidden_card(game, options):
    for env in itertools.islice(play(started(game, 2, **options), 2), 0, 60, 7):
        for agent in env.possible_agents[:2]:
            told = env.describe(agent)
            assert with_hidden_cards_exchanged(env, agent).describe(agent) == told
            assert env.resample(agent, seed=0).describe(agent) == told
            assert ("Your legal moves" in told) == (agent == env.agent_selection)


@pytest.mark.parametrize("game", [game for game in GAMES if game != "spite_and_malice"])  # it names ranks
def test_a_description_names_every_card_in_the_view(game):
    for env in itertools.islice(play(started(game)), 0, 60, 5):
        agent = env.agent_selection
        assert set(re.findall(CARD, str(env.view(agent)))) <= set(re.findall(CARD, env.describe(agent)))


@every_game
def test_a_finished_game_is_described_and_takes_no_answer(game):
    env = started(game, match=game == "highest_card")
    list(play(env))
    assert f"The game is over. Points: seat 0 has {env.position()['totals'][0]}," in env.describe("player_1")
    with pytest.raises(cardzoo.CardzooError, match="no player to move"):
        env.parse_action("0")


def test_the_one_seat_env_describes_the_learners_seat():
    env = gymnasium.make(env_id("six")).unwrapped
    _, info = env.reset(seed=0)
    assert f"You are seat {env.view()['to_play']}" in env.describe()
    assert info["action_mask"][env.parse_action("turn up slot 4")]


def test_each_table_has_its_own_plain_rules_with_the_aim_first():
    texts = {}
    for (game, options), match in itertools.product(RULE_SETS, (False, True)):
        text = cardzoo.rules_text(game, **options, match=match)
        assert text.startswith("The aim of ") and ("match" in text) == match
        assert not re.search(r"ruling|[*`#=|]|must_", text)
        if options.get("players") == 2:  # they must trump anyway
            options = {key: value for key, value in options.items() if key != "must_trump"}
        assert texts.setdefault(text, (game, options, match)) == (game, options, match)
    assert "75 points. A player scores the points taken over 37" in cardzoo.rules_text(
        "la_malilla", players=2
    )
    assert "reaches 60" in cardzoo.rules_text("six", match=True, target=60)


def position(game, **keys):
    return at(game, {"to_play": 0, "dealer": 1} | keys)


def malilla():
    hands = [["9H", "KH", "KD", "AS", "8C"], *[[None] * 5] * 3]
    return position("la_malilla", hands=hands, trump_card="9H", favorito="D", trick=[], dealer=0)


@pytest.mark.parametrize(
    "answer",
    [
        *["9H", "9h", " 9♥️ ", "♥9", "nine of hearts", "Play the 9 of hearts.", "NINE OF HEARTS!", "the nine"],
        *["**9H**", "`play 9H`", '"9H"', "- play 9H", "### Move: _9H_", "\uff19\uff28", "```text\n9H\n```"],
        *["34", "34.", "#34", "Move 34", "[34]", "34) play 9H", "34. play 9H", "34 - play 9H", "9H (34)"],
        *['{"reason": "KH is weak", "move": "9H"}', '{"action": 34}', r"$\boxed{9\heartsuit}$"],
        "<think>KH? Or play KD.</think>9H",
        "I could play KH or KD.\r\n<answer>9H</answer>",
        "KH might lose, and I don't like KD. I'll lead the nine of hearts.",
        "I think the best move is 9H",
        "Play KH.\nFinal answer:\n\n9H",
        "Answer: 9H\n\nThe KH can wait.",
        "Answer: KH. No, that loses. Answer: 9H",
        "a long thought. " * 5000 + "\n9H",
        *["The best play is 9 H", "So <9H>", "KH is weak.\n\n**9H**", "My move:\n9H", "\ufeffAnswer: 9H"],
        *[
            "Answer: 9H\nThe next best move is KH.",
            '{"move": "9H", "alternative": "KH"}',
            "Answer: 9H<|im_end|>",
        ],
        *['{"action": 34, "reasoning": "KH is no better"}', '{"action": "play", "card": "9H"}'],
        *["Answer: KH?</think>9H", '{"draft": "KH\nAnswer: 9H', "**Answer**:\n```\n9H\n```"],
    ],
    ids=lambda answer: ascii(answer[:30]),
)
def test_an_answer_may_come_in_many_forms(answer):
    assert malilla().parse_action(answer) == 34


@pytest.mark.parametrize("answer", ["as", "Play as.", "I play AS from my hand", "a♠", "the ace", "Answer: A"])
def test_the_ace_of_spades_is_told_from_the_words_that_it_spells(answer):
    assert malilla().parse_action(answer) == 39


@pytest.mark.parametrize(
    "answer",
    [
        *["", "pass", "I have no idea", "hearts", "the king", "9D", "35", "-34", "3.4", "9" * 5000, "9"],
        *["9H or KH", "9H, KH", "9H\nKH", "9H/KH", "Play 9H and KH", "38: play 9H", "38. play 9H", "9H?"],
        *["Don't play 9H", "I will not play 9H.", "Anything but 9H", "Avoid: 9H", "~~9H~~", "9H (or KH)"],
        *[
            "9H is too valuable",
            "9H: too risky",
            "I could play KH, 9H",
            "If I play 9H",
            "Never, I play 9H or KH",
        ],
        "I don't think I should play 9H",
        "Keep: 9H",
        "Play 9H. No, wait.",
        "Play 9H. On reflection KH wins more.",
        "Play 9H. Play 9D.",
        *["First idea: play 9H.\nAnswer: the other one", "KH may lose, so I play 9H", "Play 9H. That would"],
        *["KH is weak. The 9H", "I play 9H and", "Play 9H...", "I play a", "Play a spade.", "My hand: 9H"],
        *["Options:\n1. Play KH.\n2. Play 9H.", "Options:\n- KH.\n- 9H.", "Do not play:\n\n9H", "❌ 9H"],
        *["Answer: 9H. No, wait.", "Answer: 9H or KH", "Answer: not 9H", "Answer: 9H\nAnswer:", "<answer>9H"],
        *["Answer: 9H\nAlternative answer: KH", "Answer: 9H\n<think>Or", r"\boxed{9H", r"\boxed{\neg 9H}"],
        *['[{"move": "KH"}, {"move": "9H"}]', '{"tried": [{"move": "9H"}', '{"move": "KH", "action": 34}'],
        *['{"move": "KH", "move": "9H"}', '{"worst": "9H"}', '{"move": ["9H", "KH"]}', '{"a":' * 5000],
        "<think>Play 9H",
        "Your legal moves:\n34: play 9H\n38: play KH",
        None,
    ],
    ids=lambda answer: ascii(answer)[:30],
)
def test_an_unclear_answer_is_never_guessed(answer):
    with pytest.raises(cardzoo.CardzooError):
        malilla().parse_action(answer)


def six(held):
    grids = [["5C", "9D", None, None, None, None], ["KC", "8D", None, None, None, None]]
    face_up = [[True, True, False, False, False, False]] * 2
    return position("six", grids=grids, face_up=face_up, discards=["TH"], held=held)


def spite():
    return position(
        "spite_and_malice",
        main_piles=[[None, "3H"], [None, "QD"]],
        hands=[["3S", "2C", "JK"], [None] * 4],
        side_piles=[[["8D", "3D"], [], [], []], [["JC"], [], [], []]],
        centre=[["AC", "2D"]],
    )


def krambambuli():
    rows = [{"owner": 1, "cards": ["4H", "5H", "6H"]}, {"owner": 0, "cards": ["6H", "KH", "2H"]}]
    return position("krambambuli", hands=[["2C"], ["AS"]], rows=rows, held="9H", new_row=[])


@pytest.mark.parametrize(
    ("env", "answer", "name"),
    [
        (lambda: six(None), "Draw.", "draw from the stock"),
        (lambda: six(None), "I take the 10 of hearts", "take the discard"),
        (lambda: six(None), "draw from the discard pile", None),
        (lambda: six("9H"), "Discard it", "throw the drawn card away"),
        (lambda: six("9H"), "Replace the 5♣", "turn up or swap slot 0"),
        (lambda: six("9H"), "Put 9H in the bottom middle", "turn up or swap slot 4"),
        (lambda: six("9H"), "swap the 5", None),
        (lambda: six("9H"), "1. Count the points.\n2. Compare the columns", None),
        (lambda: six("9H"), "take the discard", None),
        (lambda: six(None), "The discard is TH.", None),
        (lambda: six(None), "Take the top card.", None),
        (lambda: six(None), '{"action": "draw", "source": "discard"}', None),
        (lambda: six("9H"), '{"action": 4, "reasoning": "slot 0 is no better"}', "turn up or swap slot 4"),
        (lambda: six("9H"), '{"action": "swap", "slot": 4}', "turn up or swap slot 4"),
        (spite, "play a three on centre pile 0", None),
        (krambambuli, "the second row, next to 6H", None),
        (spite, "Play from my main pile", "play the top of the main pile"),
        (spite, "Play the 3 of spades", "play a three from the hand"),
        (spite, "play the joker", "play a joker from the hand as a three"),
        (spite, "Discard the 2 on side pile 3", "discard a two onto side pile 3"),
        (spite, "discard 3 to pile 2", "discard a three onto side pile 2"),
        (spite, "play a three", None),
        (spite, "play a two", None),
        (spite, "play side pile 1", None),
        (spite, "discard the two", None),
        (krambambuli, "row 2, left end", "second row end 6H"),
        (krambambuli, "Put 9H next to the 4 of hearts", "row end 4H"),
        (krambambuli, "next to 6H", None),
        (krambambuli, "9H", None),
    ],
)
def test_each_games_own_words_are_understood_or_refused(env, answer, name):
    if name is None:
        with pytest.raises(cardzoo.CardzooError):
            env().parse_action(answer)
    else:
        assert env().action_name(env().parse_action(answer)) == name


def test_moves_are_listed_and_recounted_in_their_context():
    env = krambambuli()
    assert listed(env)[83] == "put 9H on the right end of row 1 next to 6H and rob it"
    assert listed(env)[135] == "put 9H on the left end of row 2 next to 6H"
    env = spite()
    assert listed(env)[14] == "play the top of side pile 0 (a three)"
    env.step(env.parse_action("play the joker"))
    told = env.describe("player_1")
    assert "Seat 0 played a joker as a three from the hand." in told
    assert "They need: four." in told and "side pile 0: 8 3 (top)" in told
    env = six("9H")
    env.step(1)
    assert "Seat 0 swapped 9H into slot 1 and discarded 9D." in env.describe("player_1")
