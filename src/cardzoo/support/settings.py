"""Checks what users type or save (options, configs, positions) against a typed dataclass."""

import dataclasses
import functools
import json
import math
import re
import tomllib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar, get_type_hints

import msgspec
from msgspec import inspect

from cardzoo.support.errors import CardzooError, match_name, plain

T = TypeVar("T")

MAX_FILE_BYTES = 1_000_000
MAX_NESTING = 32


def read_bytes(path: str | Path, max_bytes: int) -> bytes:
    try:
        with Path(path).open("rb") as file:
            data = file.read(max_bytes + 1)
    except OSError as error:
        raise CardzooError(f"cannot read {path}: {error.strerror}") from None
    if len(data) > max_bytes:
        raise CardzooError(f"{path} is larger than the limit of {max_bytes:,} bytes")
    return data


def read_text(path: str | Path, max_bytes: int = MAX_FILE_BYTES) -> str:
    """A user's text file, with or without a byte order mark."""
    try:
        return read_bytes(path, max_bytes).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise CardzooError(f"{path} is not UTF-8 text: save it as UTF-8") from None


def read_json(path: str | Path) -> Any:
    return parse_json(read_text(path), str(path))


def parse_json(text: str, origin: str) -> Any:
    try:
        values = json.loads(text, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        line = f"line {error.lineno}, " * ("\n" in text)
        found = repr(text[error.pos : error.pos + 20]) if error.pos < len(text) else "the end"
        cause = f"{error.msg.removesuffix(' at')} at {found} ({line}column {error.colno})"
        raise CardzooError(
            f"{origin} is not valid JSON: {cause if text.strip() else 'it is empty'}"
        ) from None
    except ValueError as error:
        raise CardzooError(f"{origin} is not valid JSON: {error}") from None
    except RecursionError:
        raise _too_deep(origin) from None
    _check_nesting(values, origin)
    return values


def read_toml(path: str | Path) -> dict[str, Any]:
    text = read_text(path)
    # The parser's memory grows with the square of a dotted key's length.
    if any(re.split("[=#]", line)[0].count(".") > MAX_NESTING for line in text.splitlines()):
        raise _too_deep(path)
    try:
        values = tomllib.loads(text)
    except ValueError as error:
        raise CardzooError(f"{path} is not valid TOML: {error}") from None
    except RecursionError:
        raise _too_deep(path) from None
    _check_nesting(values, path)
    return values


def checked(cls: type[T], values: object, kind: str) -> T:
    """An instance of the dataclass `cls`. `kind` is what errors call a key, such as "option".

    A stored format's class has a field `format`, whose default is the version that it reads.
    """
    if isinstance(values, Mapping) and isinstance(version := getattr(cls, "format", None), int):
        check_version(values, version)
    fields = checked_fields(cls, values, kind)
    for field in dataclasses.fields(cls):  # type: ignore[arg-type]
        has_default = (field.default, field.default_factory) != (dataclasses.MISSING, dataclasses.MISSING)
        if not has_default and field.name not in fields:
            raise CardzooError(f"the {kind} {field.name!r} is missing")
    return cls(**fields)


def check_version(values: Mapping[Any, object], version: int) -> None:
    """Comes before all other checks, since another version may have other keys."""
    for key, value in values.items():
        if plain(str(key)) == "format" and (found := checked_value("format", value, int)) != version:
            raise CardzooError(f"format: this cardzoo reads format {version} only, not {found}")


def checked_fields(cls: type, values: object, kind: str) -> dict[str, Any]:
    """Any subset of the fields of `cls`, under their proper names and with their proper types."""
    if not isinstance(values, Mapping):
        raise CardzooError(f"expected a mapping of {kind}s to values, not {values!r:.60}")
    hints = field_types(cls)
    fields = {}
    for key, value in values.items():
        name = key if key in hints else match_name(kind, key, hints)
        if name in fields:
            raise CardzooError(f"the {kind} {name!r} is given twice")
        fields[name] = checked_value(name, value, hints[name])
    return fields


def checked_value(name: str, value: object, hint: Any) -> Any:
    """`value` as the type `hint`. Text is read as a choice, a truth value or a number where one is due."""
    expected = _type_info(hint)
    try:
        given = _as_meant(name, msgspec.to_builtins(value, enc_hook=_from_numpy), expected)
        return msgspec.convert(given, hint, strict=False)
    except RecursionError:
        raise _too_deep(name) from None
    except (msgspec.ValidationError, TypeError) as error:
        if wanted := _describe(expected):
            raise CardzooError(f"{name} must be {wanted}, not {value!r:.60}") from None
        raise CardzooError(f"{name}: {str(error).replace('$', name)}") from None


def _as_meant(name: str, given: Any, expected: inspect.Type) -> Any:
    """`given` with its names and numbers, at any depth, spelled as msgspec takes them."""
    match _unwrapped(expected), given:
        case inspect.LiteralType(values=choices), str():
            return match_name(name, given, map(str, choices))
        case inspect.IntType() | inspect.FloatType(), str():
            return re.sub(r"^([+-]?)0+(?=\d)", r"\1", given.strip().replace("_", ""))
        case inspect.IntType(le=None), float() if 2**53 < given < math.inf:
            raise CardzooError(f"{name} is too long to be exact as {given}: write all its digits")
        case inspect.BoolType(), str():
            return plain(given)
        case inspect.VarTupleType(), str():
            return _as_meant(name, given.strip("[]() ").replace(",", " ").split(), expected)
        case inspect.CollectionType(item_type=item), list() | tuple():
            return [_as_meant(name, each, item) for each in given]
        case inspect.TupleType(item_types=items), list() | tuple() if len(given) == len(items):
            return [_as_meant(name, each, item) for each, item in zip(given, items, strict=True)]
        case inspect.DataclassType(cls=cls), dict():
            return checked_fields(cls, given, f"{name} key")
    return given


def _field_types(cls: Any) -> dict[str, Any]:
    hints = get_type_hints(cls, include_extras=True)
    return {field.name: hints[field.name] for field in dataclasses.fields(cls)}


# Under the decorator's own type, mypy would not take a class as a hashable argument.
field_types: Callable[[Any], dict[str, Any]] = functools.cache(_field_types)


def describe_field(cls: type, name: str) -> tuple[str, str]:
    """The values that a field takes and its description, for the docs."""
    hint = field_types(cls)[name]
    info = inspect.type_info(hint)
    about = (
        (info.extra_json_schema or {}).get("description", "") if isinstance(info, inspect.Metadata) else ""
    )
    return _describe(_type_info(hint)), about


@functools.cache
def _type_info(hint: Any) -> inspect.Type:
    return _unwrapped(inspect.type_info(hint))


def _unwrapped(info: inspect.Type) -> inspect.Type:
    """What a type takes when it is not None."""
    while isinstance(info, inspect.Metadata | inspect.UnionType):
        info = info.type if isinstance(info, inspect.Metadata) else info.types[0]
    return info


def _describe(expected: inspect.Type) -> str:
    match expected:
        case inspect.BoolType():
            return "true or false"
        case inspect.LiteralType():
            return " or ".join(map(repr, expected.values))
        case inspect.IntType() | inspect.FloatType():
            noun = "a whole number" if isinstance(expected, inspect.IntType) else "a number"
            bounds = {"from": expected.ge, "above": expected.gt, "to": expected.le, "below": expected.lt}
            if expected.ge is None:
                bounds["up to"] = bounds.pop("to")
            return " ".join([noun, *(f"{word} {at:,}" for word, at in bounds.items() if at is not None)])
    return ""


def _from_numpy(value: Any) -> Any:
    if not hasattr(value, "tolist"):
        raise TypeError(f"cannot use a {type(value).__name__}")
    return value.tolist()


def _check_nesting(values: object, origin: str | Path, depth: int = 1) -> None:
    if isinstance(values, dict | list):
        if depth > MAX_NESTING:
            raise _too_deep(origin)
        for each in values.values() if isinstance(values, dict) else values:
            _check_nesting(each, origin, depth + 1)


def _too_deep(origin: str | Path) -> CardzooError:
    return CardzooError(f"{origin} is nested deeper than the limit of {MAX_NESTING} levels")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for key, value in pairs:
        if key in values:
            raise ValueError(f"the key {key!r} is given twice")
        values[key] = value
    return values
