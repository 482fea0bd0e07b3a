"""Reads the move in a reply, and never guesses.

One place is read: what the last marker marks, or else the last sentence. It must hold one legal move and
nothing else, so an unknown word or sign refuses the reply. No pattern here backtracks far.
"""

import functools
import itertools
import json
import re
import unicodedata

from cardzoo.envs.core.wording import Move
from cardzoo.envs.text.terms import ACTION, CARDS, RANK_BY_NUMBER, terms, with_parts
from cardzoo.support.errors import CardzooError


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


MAX_STATEMENT = 500  # characters

_LINKS = _words("a an the my our your its of on onto in into at to from with for as and : , (")
_GLUE = _LINKS | {"it", "card"}
_DECIDING = _words("i we let answer choose chose pick select choice decision move action play so therefore")
_LEAD_IN = _DECIDING | _words(
    "the my to with is be will shall should must am would going go want think us me best final thus now "
    "ok okay just : ,"
)
_MOVE_KEYS = _words("answer final_answer move best_move action choice")
_DETAIL_KEYS = _words("card slot pile row source from to")

_SPECIAL_TOKEN = r"<\|[^<>\s]*\|>|</s>|<(?:eos|pad|end_of_turn)>|```(?:[a-z]+(?= *[\n{]))?|[\r\ufeff\u200b]"
_THINK, _END_THINK = (rf"(?i)[<\[]{slash}think(?:ing)?[>\]]" for slash in ("", "/"))
_SENTENCE_END = r"(?i)(?:(?<=[.!?])[*_\"]*\s|(?<=[^:\s]) *\n(?= *\n|i\b))\s*+(?![-*+•] |\d+[.)] )"


def _json(depth: int) -> str:
    """Brackets and all within them. If they never close, it runs to the end or to an "Answer:" line."""
    inner, goes_on = _json(depth - 1) if depth else r"[{\[].*", r"(?!\n[*# ]*(?:final )?answer\**:)"
    return rf'[{{\[](?:"(?:\\.|{goes_on}[^"])*+"?|{goes_on}[^{{}}\[\]]|{inner})*+[}}\]]?'


_MARKER = re.compile(
    rf"""(?P<json>(?=(?:\[\s*)?\{{\s*["'][^"'\n]{{0,80}}["']\s*:){_json(8)})"""
    r"|(?P<box>\\boxed *\{)|(?P<tag><answer>)"
    r"|(?P<rival>\b(?:alternat\w{1,3}|(?:an)?other|wrong|bad|possible|previous|(?:second|next)(?:.best)?) )?"
    r"(?<![a-z])answer[*_ ]*:",
    re.IGNORECASE | re.DOTALL,
)


def read(reply: str, moves: dict[int, Move], names: tuple[str, ...]) -> int:
    """The legal action that a reply states. `names` has the name of every action, legal or not."""
    text = re.sub(_SPECIAL_TOKEN, "\n", unicodedata.normalize("NFKC", reply).replace("\r\n", "\n"))
    text = _without_thoughts(text).strip()
    markers = list(_MARKER.finditer(text))
    statement = " ".join((_marked(markers[-1]) if markers else _last_sentence(text)).split())
    actions = _fitting(statement, moves, names, bool(markers)) if len(statement) <= MAX_STATEMENT else []
    if len(actions) > 1:
        options = " or ".join(repr(moves[action].words) for action in actions[:4])
        raise CardzooError(f"the answer is ambiguous: it may mean {options}")
    if not actions and markers:
        raise CardzooError(f"the answer must be one legal move and nothing else, not {statement[:80]!r}")
    if not actions:
        raise CardzooError('there is no "Answer:", and the last sentence is not just one legal move')
    return actions[0]


def _without_thoughts(text: str) -> str:
    *closed, rest = re.split(_END_THINK, text)
    if re.search(_THINK, rest):
        raise CardzooError("the reply ends in the middle of its thinking")
    # A chat template may have opened the thought, in the prompt.
    opened = (re.split(_THINK, part) for part in closed)
    return "\n".join([*(parts[0] for parts in opened if len(parts) > 1), rest])


def _marked(marker: re.Match[str]) -> str:
    if marker["json"]:
        return _json_move(marker["json"])
    rest = marker.string[marker.end() :]
    if marker["box"] or marker["tag"]:
        inside = re.match(r"((?:[^{}]|\{[^{}]*\})*+)\}" if marker["box"] else r"(?is)(.*?)</answer>", rest)
        if not inside:
            raise CardzooError("the answer is not closed")
        return inside[1]
    return (marker["rival"] or "") + re.sub(r"^[\s*_$]+", "", rest).partition("\n")[0]


def _json_move(text: str) -> str:
    try:
        found = json.loads(text, strict=False, object_pairs_hook=tuple)
    except (ValueError, RecursionError):
        found = None
    pairs = [(key.lower(), value) for key, value in found] if isinstance(found, tuple) else []
    if not (stated := [str(value) for key, value in pairs if key in _MOVE_KEYS]):
        raise CardzooError('JSON must be one whole object, with the key "move"')
    return " ".join([*stated, *(f"{key} {value}" for key, value in pairs if key in _DETAIL_KEYS)])


def _last_sentence(text: str) -> str:
    text = re.sub(r"(?m)^( *\d+)\. ", r"\1) ", text)  # a list's number is no sentence
    *before, last = re.split(_SENTENCE_END, text)
    has_own_line = text[: len(text) - len(last)].rstrip(" ").endswith("\n")
    is_whole = not before or last.rstrip('*_`"').endswith((".", "!"))
    said = terms(last[:MAX_STATEMENT])
    # "... The 6C" is how reasoning looks when it is cut off.
    starts_plainly = _LINKS.isdisjoint(said[:1]) or not {"is", ":"}.isdisjoint(said)
    is_stated = starts_plainly and (has_own_line or _DECIDING.intersection(said))
    return last if is_whole or is_stated else ""


def _fitting(statement: str, moves: dict[int, Move], names: tuple[str, ...], is_marked: bool) -> list[int]:
    lead_in = _LEAD_IN - _vocabulary(names).union(*(_spelling(move.words) for move in moves.values()))
    spellings = {action: (names[action], move.words) for action, move in moves.items()}
    if exact := [action for action in moves if statement.lower() in map(str.lower, spellings[action])]:
        return exact
    stated = list(itertools.dropwhile(lead_in.__contains__, terms(statement)))
    if not stated or stated[-1] in _LINKS or (":" in stated and not is_marked):  # "Discards: 5H" is no move
        return []
    said = [term for term in stated if term not in _GLUE]
    words = tuple(term for term in said if not term.startswith(ACTION))
    spelt = [action for action in moves if words in map(_spelling, spellings[action])]
    if spelt := [action for action in spelt if set(said) <= {*words, f"{ACTION}{action}"}]:
        return spelt
    # A number alone is an action's. Among words it may be a rank too, and is no answer if both make sense.
    readings = [[ACTION + term if term.isdecimal() else term for term in said]]
    readings += [[RANK_BY_NUMBER.get(term, term) for term in said]] * (len(said) > 1)
    allowed = {action: _allowed(action, move, names[action]) for action, move in moves.items()}
    fits = [(action, each) for action in moves for each in readings if allowed[action].issuperset(each)]
    is_named = any(_names(action, moves[action], each) for action, each in fits)
    return list(dict(fits)) if is_named else []


def _allowed(action: int, move: Move, name: str) -> set[str]:
    words = with_parts(terms(", ".join([name, move.words, *move.keys, move.synonyms])))
    return {*words, f"{ACTION}{action}"} - {"or", "second"}  # which mean something else out of a whole name


def _names(action: int, move: Move, said: list[str]) -> bool:
    keys = move.keys or [", ".join(CARDS.intersection(terms(move.words))) or move.words]
    return f"{ACTION}{action}" in said or any(set(_spelling(key)) <= with_parts(said) for key in keys)


@functools.lru_cache(4096)
def _spelling(words: str) -> tuple[str, ...]:
    return tuple(term for term in terms(words) if term not in _GLUE)


@functools.cache
def _vocabulary(names: tuple[str, ...]) -> frozenset[str]:
    return frozenset(itertools.chain(*map(_spelling, names)))
