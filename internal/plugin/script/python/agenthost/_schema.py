"""JSON Schema from type hints, as Strands makes it through Pydantic."""

from __future__ import annotations

import collections.abc
import dataclasses
import enum
import inspect
import typing
from typing import Any

from ._channel import dumps, loads
from ._values import _UNIONS, bare, hints_of

Schema = dict[str, Any]

_PLAIN = {bool: "boolean", int: "integer", float: "number", str: "string", type(None): "null"}
_FORMATS = {"datetime": "date-time", "date": "date", "time": "time", "UUID": "uuid", "Path": "path", "bytes": "binary"}


class Schemas:
    """Those of one tool, which share their definitions."""

    def __init__(self) -> None:
        self.definitions: dict[str, Schema] = {}

    def of(self, hint: Any) -> Schema:
        hint = type(None) if hint is None else bare(hint)
        kind, args = typing.get_origin(hint) or hint, typing.get_args(hint)
        if kind in _UNIONS:
            choices = [self.of(arg) for arg in sorted(args, key=lambda arg: arg is type(None))]
            return {"anyOf": [part for choice in choices for part in choice.get("anyOf", [choice])]}
        if kind is typing.Literal:
            schema = _choices(args)
            return {"const": schema.pop("enum")[0], **schema} if len(args) == 1 else schema
        if kind in (Any, object) or not isinstance(kind, type):
            return {}
        if kind in _PLAIN:
            return {"type": _PLAIN[kind]}
        if issubclass(kind, enum.Enum) or dataclasses.is_dataclass(kind) or typing.is_typeddict(kind):
            if kind.__name__ not in self.definitions:
                self.definitions[kind.__name__] = {}  # it may refer to itself
                self.definitions[kind.__name__] = self._define(kind)
            return {"$ref": "#/$defs/" + kind.__name__}
        if kind.__name__ in _FORMATS:
            return {"type": "string", "format": _FORMATS[kind.__name__]}
        if kind.__name__ == "Decimal":
            return {"anyOf": [{"type": "number"}, {"type": "string"}]}
        if issubclass(kind, collections.abc.Mapping):
            return {"type": "object", "additionalProperties": self.of(args[1]) or True if args else True}
        if kind is tuple and args and ... not in args:
            return {
                "type": "array",
                "prefixItems": list(map(self.of, args)),
                "minItems": len(args),
                "maxItems": len(args),
            }
        if issubclass(kind, collections.abc.Iterable):
            unique = {"uniqueItems": True} if issubclass(kind, collections.abc.Set) else {}
            return {"type": "array", "items": self.of(args[0]) if args else {}, **unique}
        raise TypeError(f"a model cannot give a {kind.__name__}; use a dataclass, a TypedDict or a type that JSON has")

    def _define(self, kind: Any) -> Schema:
        own = vars(kind).get("__doc__") or ""
        about = {"description": inspect.cleandoc(own)} if own and not own.startswith(kind.__name__ + "(") else {}
        if issubclass(kind, enum.Enum):
            return {**_choices(list(kind)), **about}
        hints = hints_of(kind, [])
        if typing.is_typeddict(kind):
            properties = {name: self.of(hint) for name, hint in hints.items()}
            optional = [name for name, hint in hints.items() if typing.get_origin(hint) is typing.NotRequired]
            required = [name for name in hints if name in kind.__required_keys__ and name not in optional]
        else:
            fields, absent = [field for field in dataclasses.fields(kind) if field.init], dataclasses.MISSING
            properties = {f.name: {**self.of(hints[f.name]), **default_of(f.default, absent)} for f in fields}
            required = [f.name for f in fields if f.default is absent and f.default_factory is absent]
        return {**object_of(properties, required), **about}


def object_of(properties: Schema, required: list[str]) -> Schema:
    return {"type": "object", "properties": properties, **({"required": required} if required else {})}


def default_of(value: Any, absent: object) -> Schema:
    try:
        return {} if value is absent or type(value) is object else {"default": loads(dumps(value))}
    except (TypeError, ValueError):  # infinity, for one
        return {}


def _choices(members: Any) -> Schema:
    values = loads(dumps(members))
    types = {_PLAIN.get(type(value)) for value in values}
    return {"enum": values, **({"type": types.pop()} if len(types) == 1 and None not in types else {})}
