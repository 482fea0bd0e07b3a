"""Cuts a class out of a script or a notebook, together with all that it uses there."""

import ast
import inspect
import linecache
import symtable
import sys
import textwrap
from collections.abc import Iterator
from contextlib import suppress
from typing import Any


def module_defining(model: type) -> str:
    """The text of a module that defines it.

    Raises:
        ValueError: It uses something that cannot be written down, such as a tensor.
    """
    statements: list[str] = []
    named: set[str] = set()

    def define(name: str, value: Any) -> None:
        if name in named:
            return
        named.add(name)
        if inspect.ismodule(value):
            statements.append(f"import {value.__name__} as {name}")
        elif not (inspect.isclass(value) or inspect.isroutine(value)):
            with suppress(SyntaxError):
                statements.append(f"{name} = {ast.literal_eval(repr(value))!r}")
        elif value.__module__ != model.__module__:
            statements.append(f"from {value.__module__} import {value.__name__} as {name}")
        else:
            text, scope = _text_of(value), _scope_of(value)
            for used in sorted(set(_globals_in(symtable.symtable(text, name, "exec"))) & scope.keys()):
                define(used, scope[used])
            statements.append(f"\n{text}\n" + f"{name} = {value.__name__}" * (name != value.__name__))

    define(model.__name__, model)
    return "\n".join(statements)


def _functions_in(value: Any) -> list[Any]:
    return [each for each in (value, *vars(value).values()) if inspect.isfunction(each)]


def _text_of(value: Any) -> str:
    with suppress(OSError, TypeError, SyntaxError):
        ast.parse(text := textwrap.dedent(inspect.getsource(value)))
        return text
    # `inspect` cannot find a notebook's classes, but their methods know their cell.
    for function in _functions_in(value):
        code = function.__code__
        for node in ast.walk(ast.parse("".join(linecache.getlines(code.co_filename)))):
            is_named = isinstance(node, ast.ClassDef) and node.name == value.__name__
            if is_named and node.lineno <= code.co_firstlineno <= (node.end_lineno or 0):  # type: ignore[attr-defined]
                return ast.unparse(node)
    raise ValueError(f"{value.__name__} has no source")


def _scope_of(value: Any) -> dict[str, Any]:
    scope = dict(vars(sys.modules[value.__module__])) if value.__module__ in sys.modules else {}
    functions = [inspect.unwrap(each) for each in _functions_in(value)]
    for function in functions:
        scope |= function.__globals__
    for function in functions:
        scope |= inspect.getclosurevars(function).nonlocals
    return scope


def _globals_in(table: symtable.SymbolTable) -> Iterator[str]:
    yield from (each.get_name() for each in table.get_symbols() if each.is_global() and each.is_referenced())
    for child in table.get_children():
        yield from _globals_in(child)
