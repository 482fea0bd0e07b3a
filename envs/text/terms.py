"""Cuts a statement into terms, so that "9H", "9♥" and "the nine of hearts" are one term."""

import re

from cardzoo.envs.core.cards import CARD_NAMES, JOKER, RANK_LETTERS, RANK_NAMES, SUIT_LETTERS, SUIT_NAMES

CARDS = frozenset(CARD_NAMES[:JOKER])
RANK_BY_NUMBER = {str(rank + 1): RANK_NAMES[rank] for rank in range(1, 10)}
ACTION = "#"  # before a number, it makes that an action's

_RANK_LETTER = {
    **dict(zip(RANK_NAMES, RANK_LETTERS, strict=False)),
    **{letter.lower(): letter for letter in RANK_LETTERS},
    "10": "T",
}
_SUIT_LETTER = {
    spelling: letter
    for name, letter, signs in zip(SUIT_NAMES, SUIT_LETTERS, ("♣♧", "♦♢", "♥♡❤", "♠♤"), strict=True)
    for spelling in (name, name[:-1], *signs)
}
_ONE_WORD = {
    **{spelling: SUIT_NAMES[SUIT_LETTERS.index(letter)] for spelling, letter in _SUIT_LETTER.items()},
    **{card.lower(): card for card in CARDS},
    **{f"10{suit.lower()}": f"T{suit}" for suit in SUIT_LETTERS},
    **{"j": "jack", "q": "queen", "k": "king", "jk": "joker", "_as": "as"},
}
_RANK, _SUIT = "|".join(_RANK_LETTER), "|".join(_SUIT_LETTER)
_AFTER_A_CARD = r" *(?:$|[^\w ]|(?:on|onto|in|into|to|from|for|next|away|and|or|as)\b)"

_REWRITES = [
    (r"\\(club|diamond|heart|spade)suit", r" \1s "),
    (r"</?(?:answer|move|action|b|strong|em|code|p)>|\\(?:text|math)\w*|\\[ ,()[\]]", " "),
    (r"['\u2019](?:ll|d|m going to|s)\b|[*_`'\"“”{}\[\]<>$#\ufe0e\ufe0f]", " "),
    (r"(?:^| )[-\u2013] |[\u2014\u2192]", " : "),
    (
        rf"\b(?!a +(?:club|diamond|heart|spade)\b)({_RANK})[ -]*(?:of[ -]+)?({_SUIT})(?!\w)",
        lambda m: f" {_RANK_LETTER[m[1]]}{_SUIT_LETTER[m[2]]} ",
    ),
    (rf"([♣♧♦♢♥♡♠♤])({_RANK})\b", lambda m: f" {_RANK_LETTER[m[2]]}{_SUIT_LETTER[m[1]]} "),
    (r"\b(10|[2-9])[ -]([cdhs])\b", r"\1\2"),
    (rf"\bas\b(?!{_AFTER_A_CARD})", "_as"),  # and not the ace of spades
    (r"\b(cent(?:re|er) pile) *\d+", r"\1"),  # no move chooses among those
    (r"\b(slot|pile|row) *(\d+)\b", r"\1_\2"),
    (r"\b(?:the|an?|my|_as) +(\d+)\b", lambda m: f" {RANK_BY_NUMBER.get(m[1], '?')}"),
    (r"\b(?:move|action|option|number|choice) +(\d+)\b", rf"{ACTION}\1"),
    (r"(^|[:(]|\b(?:pick|choose|select|is)) *(\d+) *(?:[:)]|\.(?= )|(?=\())", rf"\1 {ACTION}\2 "),
    (r"\b(best|my) play\b", r"\1 move"),
]


def terms(statement: str) -> list[str]:
    """Without markup and full stops. Any other sign is a term, since it may be a "no"."""
    text = re.sub(rf"\bA\b(?={_AFTER_A_CARD})", "ace", " ".join(statement.split())).casefold()
    for pattern, replacement in _REWRITES:
        text = re.sub(pattern, replacement, text)  # type: ignore[call-overload]
    words = re.findall(rf"(?<!\w)-\d+|\d+\.\d+|{ACTION}?\w+|\.\.|[^ .!)-]", text)
    return [_ONE_WORD.get(word, word) for word in words]


def with_parts(said: list[str]) -> set[str]:
    """The terms, and the names of their cards' ranks and suits."""
    cards = CARDS.intersection(said)
    ranks = (RANK_NAMES[RANK_LETTERS.index(card[0])] for card in cards)
    return {*said, *ranks, *(SUIT_NAMES[SUIT_LETTERS.index(card[1])] for card in cards)}
