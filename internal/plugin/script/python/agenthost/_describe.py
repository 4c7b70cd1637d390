"""Makes a script's manifest."""

from __future__ import annotations

import inspect
import os
from importlib.machinery import SourceFileLoader
from types import ModuleType
from typing import Any

import agenthost

from . import _docstring, _imports, _tools
from ._channel import base64
from ._schema import Schema, Schemas, default_of, object_of
from ._values import hints_of

_FILTERS = ("tools", "except_tools", "events", "documents", "contains", "min_tokens", "min_messages", "min_fill")


def manifest(script: ModuleType, tools: dict[str, agenthost.Tool]) -> dict[str, Any]:
    if not tools and not agenthost._hooks:
        raise ValueError("the script has no tool and no hook: it needs a public function, or one marked @tool")
    specs, hooks, names = [], [], set()
    for tool in tools.values():
        try:
            specs.append(_spec(tool))
        except (TypeError, NameError) as error:
            raise TypeError(f"the tool {tool.tool_name}: {error}") from None
        if _tools.injected(tool):
            names |= _names_in(_tools.code_of(tool))
    for hook, (function, modifies, only) in agenthost._hooks.items():
        if unknown := [key for key in only if key not in _FILTERS]:
            raise TypeError(f"{hook} has no filter {unknown[0]}; there are: {', '.join(_FILTERS)}")
        hooks.append({"hook": hook, "modify": modifies, "filter": only})
        names |= _names_in(_tools.code_of(function))
    services = [service for name, service in (("state", "state"), ("show", "stdout")) if name in names]
    about = (script.__doc__ or "").strip().partition("\n")[0]
    described = {"abi": 1, "description": about, "tools": specs, "hooks": hooks, "needs": {"services": services}}
    return {**described, "compiled": _bytecode()}


def _names_in(code: Any) -> set[str]:
    return set(code.co_names).union(*map(_names_in, code.co_consts)) if inspect.iscode(code) else set()


def _spec(tool: agenthost.Tool) -> dict[str, Any]:
    docstring, options = inspect.getdoc(tool.__wrapped__) or "", tool.options
    schema, nullable = (options["inputSchema"], []) if options.get("inputSchema") else _schema(tool, docstring)
    return {
        "name": tool.tool_name,
        "description": options.get("description") or _docstring.summary(docstring) or tool.__name__,
        "schema": schema.get("json", schema),
        "nullable": nullable,
        # A tool that has state must see what the call before it wrote.
        "effect": options.get("effect", "changes" if _tools.injected(tool) else ""),
    }


def _schema(tool: agenthost.Tool, docstring: str) -> tuple[Schema, list[str]]:
    """Also names the parameters whose None Strands leaves out of the schema, though it is not their default."""
    special, schemas = _tools.injected(tool), Schemas()
    hints = hints_of(inspect.unwrap(tool), special)
    properties, required, nullable = {}, [], []
    for name, parameter in inspect.signature(tool.__wrapped__).parameters.items():
        if name in special or parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            continue
        hint = hints.get(name, Any)
        notes = [note for note in getattr(hint, "__metadata__", ()) if isinstance(note, str)]
        schema = schemas.of(hint)
        choices = schema.get("anyOf", [])
        if parameter.default is parameter.empty:
            required.append(name)
        elif len(choices) == 2 and choices[1] == {"type": "null"}:
            schema = choices[0]
            nullable += [] if parameter.default is None else [name]
        schema.pop("additionalProperties", None)
        description = notes[-1] if notes else _docstring.argument(docstring, name) or f"Parameter {name}"
        properties[name] = {**schema, **default_of(parameter.default, parameter.empty), "description": description}
    definitions = {"$defs": schemas.definitions} if schemas.definitions else {}
    return {**object_of(properties, required), **definitions}, nullable


def _bytecode() -> dict[str, str]:
    """Returns what has been compiled, and all of this library, for the host to keep."""
    folder = os.path.dirname(__file__)
    for file in os.listdir(folder):
        if file.endswith(".py"):
            SourceFileLoader(file, f"{folder}/{file}").get_code(file)
    return {path: base64(data) for path, data in _imports.compiled.items()}
