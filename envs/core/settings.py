"""Checks what users type or save (options, configs, positions) against a typed dataclass."""

import dataclasses
import functools
import json
import tomllib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar, get_type_hints

import msgspec
from msgspec import inspect

from cardzoo.envs.core.errors import CardzooError, match_name, plain

T = TypeVar("T")

MAX_FILE_BYTES = 1_000_000


def read_text(path: str | Path, max_bytes: int = MAX_FILE_BYTES) -> str:
    """A user's text file, with or without a byte order mark."""
    try:
        with Path(path).open("rb") as file:
            data = file.read(max_bytes + 1)
        if len(data) > max_bytes:
            raise CardzooError(f"{path} is larger than the limit of {max_bytes:,} bytes")
        return data.decode("utf-8-sig")
    except OSError as error:
        raise CardzooError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise CardzooError(f"{path} is not UTF-8 text: save it as UTF-8") from None


def read_json(path: str | Path) -> Any:
    return parse_json(read_text(path), str(path))


def parse_json(text: str, origin: str) -> Any:
    try:
        return json.loads(text, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError) as error:
        raise CardzooError(f"{origin} is not valid JSON: {error}") from None


def read_toml(path: str | Path) -> dict[str, Any]:
    text = read_text(path)
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise CardzooError(f"{path} is not valid TOML: {error}") from None


def checked(cls: type[T], values: object, kind: str) -> T:
    """An instance of the dataclass `cls`. `kind` is what errors call a key, such as "option"."""
    fields = checked_fields(cls, values, kind)
    for field in dataclasses.fields(cls):  # type: ignore[arg-type]
        has_default = (field.default, field.default_factory) != (dataclasses.MISSING, dataclasses.MISSING)
        if not has_default and field.name not in fields:
            raise CardzooError(f"the {kind} {field.name!r} is missing")
    return cls(**fields)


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
        given = msgspec.to_builtins(value, enc_hook=_from_numpy)
        if isinstance(given, str) and isinstance(expected, inspect.LiteralType):
            given = match_name(name, given, map(str, expected.values))
        elif isinstance(given, str) and isinstance(expected, inspect.IntType | inspect.FloatType):
            given = given.strip().replace("_", "")
        elif isinstance(given, str) and isinstance(expected, inspect.BoolType):
            given = plain(given)
        elif isinstance(given, str) and isinstance(expected, inspect.VarTupleType):
            given = given.strip("[]() ").replace(",", " ").split()
        return msgspec.convert(given, hint, strict=False)
    except (msgspec.ValidationError, TypeError, RecursionError) as error:
        if wanted := _describe(expected):
            raise CardzooError(f"{name} must be {wanted}, not {value!r:.60}") from None
        raise CardzooError(f"{name}: {str(error).replace('$', name)}") from None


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
    """What `hint` takes when it is not None."""
    info = inspect.type_info(hint)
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


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for key, value in pairs:
        if key in values:
            raise ValueError(f"the key {key!r} is given twice")
        values[key] = value
    return values
