"""Finds the move in an answer, and never guesses.

A statement is a sentence, or a clause of one, that holds nothing but a move and words such as "I will play".
Any other sentence is reasoning. The last statement counts, unless something near it says otherwise.
"""

import functools
import itertools
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from cardzoo.envs.terms import ACTION, CARDS, RANK_BY_NUMBER, parts_of, sentences, terms
from cardzoo.envs.wording import Move
from cardzoo.support.errors import CardzooError


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


MAX_SENTENCE = 60  # terms; of a longer sentence, only the last clauses can be a statement

_GLUE = _words("a an the my our your its it of on onto in into at to from with for as and is be card : , (")
_DECIDING = _words("answer final choose chose pick select choice decision decide decided move action")
_CONCLUDING = _words("so therefore thus hence")
_SUBJECTS = _words("i best answer")
_OPENING = _DECIDING | _CONCLUDING | _SUBJECTS | _words("we let my the play")
_FILLER = _OPENING | _words(
    "will shall should must am m going want like would think believe go us me now here this that just simply "
    "ok okay sure please definitely clearly overall option number legal playing make use"
)
_HOLDING = _words("hand hold holding keep save")
_REASON_STARTS = _words("because since instead_of which to and as ( , :")
_RETRACTIONS = _words("actually instead alternatively maybe perhaps wrong mistake ?")
_DOUBTS = _RETRACTIONS | _words(
    "or either no not never don't won't can't cannot shouldn't avoid bad worst but however wait otherwise"
)


@dataclass(frozen=True)
class _Statement:
    actions: frozenset[int]  # the legal ones that it may mean
    is_marked: bool  # as in "Answer: ..."


class Reader:
    """Reads answers to one decision. `names` has the name of every action, legal or not."""

    def __init__(self, moves: dict[int, Move], names: tuple[str, ...]) -> None:
        self._moves, self._names = moves, names
        self._keys = {
            action: [set(terms(key)) - _GLUE for key in move.keys or _default_keys(move)]
            for action, move in moves.items()
        }
        self._allowed = {
            action: _with_parts(terms(" / ".join([names[action], move.words, *move.keys, move.synonyms])))
            for action, move in moves.items()
        }
        self._listed = {action: _spelling(move.words) for action, move in moves.items()}
        self._known = _vocabulary(names).union(*self._allowed.values())
        self._ignored = _GLUE | (_FILLER - _vocabulary(names))
        self._verbs = {spelling[0] for spelling in self._listed.values() if spelling}

    def read(self, text: str) -> int:
        for action, move in self._moves.items():
            if text.strip().casefold() in (self._names[action].casefold(), move.words.casefold()):
                return action
        said = sentences(text)
        found = {index: statement for index, each in enumerate(said) if (statement := self._statement(each))}
        if not found:
            raise CardzooError("the answer does not state one legal move")
        index, last = max(found.items(), key=lambda pair: pair[0])
        if not last.actions:
            raise CardzooError("the answer names a move that is not legal, or more than one move")
        rivals = set(last.actions)
        if not last.is_marked:
            earlier = [each for at, each in found.items() if each.is_marked or at == index - 1]
            rivals.update(*(each.actions for each in earlier), *map(self._mentioned, said[index + 1 :]))
        if len(rivals) > 1:
            options = " or ".join(repr(self._moves[action].words) for action in sorted(rivals)[:4])
            raise CardzooError(f"the answer is ambiguous: it may mean {options}")
        doubts = _RETRACTIONS if last.is_marked else _DOUBTS
        if any(sentence[0] in _DOUBTS or doubts.intersection(sentence) for sentence in said[index + 1 :]):
            raise CardzooError("the answer names a move and then casts doubt on it")
        return rivals.pop()

    def _statement(self, sentence: list[str]) -> _Statement | None:
        for start in range(max(len(sentence) - MAX_SENTENCE, 0), len(sentence)):
            if self._starts_clause(sentence, start) and (clause := self._without_reason(sentence[start:])):
                actions = self._actions(clause)
                if actions is not None:
                    marks = sentence[max(start - 2, 0) : start] + clause
                    return _Statement(actions, not _DECIDING.isdisjoint(marks))
        return None

    def _starts_clause(self, sentence: list[str], start: int) -> bool:
        if start == 0:
            return True
        before, first = sentence[start - 1], sentence[start]
        lead_in = set(itertools.takewhile(lambda term: term != ",", reversed(sentence[:start])))
        if before == ":":
            return (_DOUBTS | _HOLDING).isdisjoint(sentence[max(start - 4, 0) : start])
        if before == ",":  # a card alone would be part of a list
            return first in _OPENING | self._verbs
        return first in _CONCLUDING or (first in _SUBJECTS and (_DOUBTS | {"if", "when"}).isdisjoint(lead_in))

    def _without_reason(self, clause: list[str]) -> list[str]:
        """All of it if it has no strange word, or else what comes before "because" and the like."""
        plain = list(itertools.takewhile(self._is_known, clause))
        if len(plain) == len(clause):
            return clause
        ends = [end for end, term in enumerate(clause[: len(plain) + 1]) if term in _REASON_STARTS]
        if not ends:
            return []
        stated, reason = clause[: ends[-1]], clause[ends[-1] :]
        # "9H: too risky" and "9H, while KH ..." go on reasoning. "Play 9H, which wins" has decided.
        has_decided = not (_DECIDING | self._verbs | {"play"}).isdisjoint(stated)
        if reason[0] in ("because", "since", "instead_of"):
            return stated if "or" not in reason and "?" not in reason else []
        is_plain = _DOUBTS.isdisjoint(reason) and self._mentioned(reason) <= (self._actions(stated) or set())
        return stated if has_decided and is_plain else []

    def _is_known(self, term: str) -> bool:
        return term in self._ignored or term in self._known or _is_specific(term)

    def _actions(self, clause: list[str]) -> frozenset[int] | None:
        """The legal actions that the clause fits, or None if it speaks of no move at all."""
        said = [term for term in clause if term not in self._ignored]
        # A bare number may be an action's or a rank, and is no answer if both make sense.
        as_actions = [ACTION + term if term.isdecimal() else term for term in said]
        as_ranks = [RANK_BY_NUMBER.get(term, term) for term in said]
        if len(said) == 1 and said[0].isdecimal():
            as_ranks = as_actions
        actions = self._spelt(said) or self._fitting(as_actions) | self._fitting(as_ranks)
        is_a_move = actions or any(map(_is_specific, said)) or self._mentioned(said)
        return frozenset(actions) if is_a_move or tuple(said) in _spellings(self._names) else None

    def _spelt(self, said: list[str]) -> set[int]:
        words = tuple(term for term in said if not term.startswith(ACTION))
        return {
            action
            for action, listed in self._listed.items()
            if words in (listed, _spellings(self._names)[action])
            and set(said) <= {*words, f"{ACTION}{action}"}
        }

    def _fitting(self, said: list[str]) -> set[int]:
        return {
            action
            for action, allowed in self._allowed.items()
            if set(said) <= {*allowed, f"{ACTION}{action}", *_FILLER.intersection(said) - self._verbs}
            and (f"{ACTION}{action}" in said or action in self._mentioned(said))
        }

    def _mentioned(self, said: list[str]) -> set[int]:
        whole = _with_parts(said)
        return {action for action, keys in self._keys.items() if any(key and key <= whole for key in keys)}


def _is_specific(term: str) -> bool:
    """Whether it is a card, a number or a numbered place."""
    return term in CARDS or re.fullmatch(rf"(?:{ACTION}|\w+_)?\d+", term) is not None


def _with_parts(said: Iterable[str]) -> set[str]:
    whole = set(said)
    return whole.union(*(parts_of(term) for term in whole & CARDS))


def _default_keys(move: Move) -> Sequence[str]:
    cards = [term for term in terms(move.words) if term in CARDS]
    return [" / ".join(cards) or move.words]


def _spelling(words: str) -> tuple[str, ...]:
    return tuple(term for term in terms(words) if term not in _GLUE)


@functools.cache
def _spellings(names: tuple[str, ...]) -> tuple[tuple[str, ...], ...]:
    return tuple(map(_spelling, names))


@functools.cache
def _vocabulary(names: tuple[str, ...]) -> frozenset[str]:
    return frozenset(itertools.chain(*_spellings(names)))
