"""Cuts an answer into sentences and terms, so that "9H", "9♥" and "the nine of hearts" are one term."""

import re
import unicodedata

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
    **{"j": "jack", "q": "queen", "k": "king", "jk": "joker", "-as-": "as"},
}
_RANK, _SUIT = "|".join(_RANK_LETTER), "|".join(_SUIT_LETTER)
_AFTER_A_CARD = (
    r"\s*(?:$|[^\w\s]|(?:on|onto|in|into|to|from|for|next|away|and|or|as|because|since|instead_of)\b)"
)

_MARKUP = [
    (r"~~[^~]*~~", "?"),
    (r"\\boxed|<(?:answer|move|action)>", "\nanswer: "),
    (r"\\(club|diamond|heart|spade)suit", r" \1s "),
    (r"</?[a-z_]{3,}>|```\w*", "\n"),
    (r"\\\w+|[*_`\"“”{}\[\]$|\ufe0e\ufe0f]", " "),
    (r"['\u2019](?:ll|d|m going to|s)\b", ""),
    (r"(?m)^[ #>-]*(\d+)\. +(?=\S)", r"\1: "),  # a list's number is no sentence
    (r"\s[-\u2013]\s|\u2014|->|=>|\u2192|=", ": "),
]
_TERMS = [
    (
        rf"\b({_RANK})[ -]*(?:of[ -]+)?({_SUIT})(?!\w)",
        lambda m: f" {_RANK_LETTER[m[1]]}{_SUIT_LETTER[m[2]]} ",
    ),
    (rf"([♣♧♦♢♥♡♠♤])({_RANK})\b", lambda m: f" {_RANK_LETTER[m[2]]}{_SUIT_LETTER[m[1]]} "),
    (r"\b(10|[2-9])[ -]([cdhs])\b", r"\1\2"),
    (r"\binstead of\b|\brather than\b|, not\b", " instead_of "),
    # Two cards are spelt like common words.
    (rf"\ba\b(?={_AFTER_A_CARD})", "ace"),
    (rf"\bas\b(?!{_AFTER_A_CARD})", "-as-"),
    (r"\b(slot|pile|row) *#? *(\d+)\b", r"\1_\2"),
    (r"(?:\b(?:the|an?|my)|-as-) +(\d+)\b", lambda m: f" {RANK_BY_NUMBER.get(m[1], '?')}"),
    (r"\b(move|action|option|number|choice) +(\d+)\b", rf"\1 {ACTION}\2"),
    (r"(^|[:(]) *(\d+) *(?=[:()])", rf"\1 {ACTION}\2 "),
]


def sentences(text: str) -> list[list[str]]:
    """The terms of each sentence, without markup and without what is marked as thinking."""
    text = unicodedata.normalize("NFKC", text).casefold()
    text = text.rpartition("</think>")[2].partition("<think>")[0]
    for pattern, replacement in _MARKUP:
        text = re.sub(pattern, replacement, text)
    # A colon at the end of a line leads on to the next.
    parts = re.split(r"\n|[.!;](?!\w)|(?<=\?)", re.sub(r":\s+", ": ", text))
    return [found for part in parts if (found := _terms(part))]


def terms(text: str) -> list[str]:
    return [term for sentence in sentences(text) for term in sentence]


def _terms(sentence: str) -> list[str]:
    sentence = " ".join(sentence.split())
    for pattern, replacement in _TERMS:
        sentence = re.sub(pattern, replacement, sentence)  # type: ignore[call-overload]
    words = re.findall(rf"-as-|(?<!\w)-\d+|{ACTION}\d+|\w+(?:['\u2019]t)?|[,:(?♣♧♦♢♥♡❤♠♤]", sentence)
    return [_ONE_WORD.get(word, word) for word in words]


def parts_of(card: str) -> set[str]:
    """The names of a card's rank and suit."""
    return {RANK_NAMES[RANK_LETTERS.index(card[0])], SUIT_NAMES[SUIT_LETTERS.index(card[1])]}
