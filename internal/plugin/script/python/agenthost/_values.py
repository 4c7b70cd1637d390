"""Turns arguments from JSON into the types that a function names."""

from __future__ import annotations

import typing
from typing import Any

_UNIONS = (typing.Union, type(int | str))


def hints_of(owner: Any, skip: list[str]) -> dict[str, Any]:
    """Leaves out the types that need not exist when the script runs."""
    if isinstance(owner, type):
        return typing.get_type_hints(owner, include_extras=True)

    def holder() -> None: ...

    holder.__annotations__ = {
        k: v for k, v in getattr(owner, "__annotations__", {}).items() if k not in (*skip, "return")
    }
    return typing.get_type_hints(holder, getattr(owner, "__globals__", {}), include_extras=True)


def bare(hint: Any) -> Any:
    """Returns the type inside Annotated, NewType, an alias and their kin."""
    if typing.get_origin(hint) in (typing.Annotated, typing.Required, typing.NotRequired):
        return bare(typing.get_args(hint)[0])
    inner = getattr(hint, "__supertype__", None) or getattr(hint, "__value__", None)
    return hint if inner is None else bare(inner)


def typed_arguments(function: Any, arguments: dict[str, Any], skip: list[str], digits: dict[int, str]) -> Any:
    """digits has the text of floats, by their ids."""
    hints, typed = hints_of(function, skip), {}
    for name, value in arguments.items():
        try:
            typed[name] = _typed(value, hints.get(name), digits)
        except (ValueError, TypeError, ArithmeticError) as error:
            raise ValueError(f"the argument {name} does not fit its type: {error}") from None
    return typed


def _typed(value: Any, hint: Any, digits: dict[int, str]) -> Any:
    def inner(value: Any, hint: Any) -> Any:
        return _typed(value, hint, digits)

    hint = bare(hint)
    kind, args = typing.get_origin(hint) or hint, typing.get_args(hint)
    if value is None:
        return None
    if kind in _UNIONS:
        choices = [arg for arg in args if arg is not type(None)]
        if type(value) in choices:
            return value
        for choice in choices[:-1]:
            try:
                if isinstance(typed := inner(value, choice), typing.get_origin(choice) or choice):
                    return typed
            except (ValueError, TypeError):
                pass
        return inner(value, choices[-1])
    if not isinstance(kind, type) or kind is Any:
        return value
    if isinstance(value, list):
        hints = (
            args
            if kind is tuple and len(args) == len(value) and ... not in args
            else (args or (None,))[:1] * len(value)
        )
        return (kind if kind in (tuple, set, frozenset) else list)(map(inner, value, hints))
    if isinstance(value, dict):
        if not hasattr(kind, "__dataclass_fields__") and not typing.is_typeddict(kind):
            key, item = args if len(args) == 2 else (None, None)
            return {int(k) if key is int else inner(k, key): inner(v, item) for k, v in value.items()}
        fields = hints_of(kind, [])
        return kind(**{name: inner(field, fields.get(name)) for name, field in value.items()})
    if hasattr(kind, "fromisoformat"):
        return kind.fromisoformat(value)
    if kind is bytes:
        return value.encode()
    if kind.__name__ == "Decimal":
        return kind(digits.get(id(value), str(value)))
    whole = kind is int and isinstance(value, float) and value.is_integer()
    converts = whole or (kind is float and type(value) is int) or hasattr(kind, "__members__")
    return kind(value) if converts or kind.__name__ in ("UUID", "Path") else value
