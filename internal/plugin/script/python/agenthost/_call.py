"""What a hook gets, and a tool as its context."""

from __future__ import annotations

from ._channel import body_of, dumps, loads, service

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

_ABSENT = object()


class Fields(dict[str, "Any"]):
    """An object of the contract, whose keys are attributes too. One that is left out is None."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        value = self.get(name)
        if name in ("input", "config") or not isinstance(value, (dict, list)):
            return value
        if isinstance(value, dict):
            return Fields(value)
        return [Fields(item) if isinstance(item, dict) else item for item in value]


class State:
    """State as a dict, as ADK has it, with Strands' methods too. Changes in place count."""

    def __init__(self) -> None:
        self._values: dict[str, Any] = {}
        self._stored: dict[str, str | None] = {}

    def _load(self, key: str) -> Any:
        if key not in self._values:
            self._note(key, service("state.get", key=key).get("value", _ABSENT))
        return self._values[key]

    def _note(self, key: str, value: Any) -> None:
        if key not in self._values:
            self._values[key], self._stored[key] = value, None if value is _ABSENT else dumps(value)

    def to_dict(self) -> dict[str, Any]:
        for key, value in service("state.all")["value"].items():
            self._note(key, value)
        return {key: value for key, value in self._values.items() if value is not _ABSENT}

    def get(self, key: str | None = None, default: Any = None) -> Any:
        if key is None:
            return self.to_dict()
        return default if (value := self._load(key)) is _ABSENT else value

    def __contains__(self, key: str) -> bool:
        return self._load(key) is not _ABSENT

    def __getitem__(self, key: str) -> Any:
        if key not in self:
            raise KeyError(key)
        return self._values[key]

    def set(self, key: str, value: Any) -> None:
        self._values[key] = value

    def delete(self, key: str) -> None:
        self._values[key] = _ABSENT

    __setitem__, __delitem__ = set, delete

    def setdefault(self, key: str, default: Any = None) -> Any:
        if key not in self:
            self[key] = default
        return self[key]

    def pop(self, key: str, default: Any = None) -> Any:
        value = self.get(key, default)
        self.delete(key)
        return value

    def update(self, values: Any = (), **more: Any) -> None:
        self._values.update(values, **more)

    def __iter__(self) -> Iterator[str]:
        return iter(self.to_dict())

    def keys(self) -> Any:
        return self.to_dict().keys()

    def items(self) -> Any:
        return self.to_dict().items()

    def changes(self) -> Iterator[dict[str, Any]]:
        for key, value in self._values.items():
            stored = self._stored.get(key)
            if key in self._stored and stored == (None if value is _ABSENT else dumps(value)):
                continue
            if value is _ABSENT:
                yield {"op": "delete", "key": key}
            elif key in self._stored and key.startswith(("user:", "app:")):  # other sessions write these
                yield {"op": "cas", "key": key, "value": value, **({"expected": loads(stored)} if stored else {})}
            else:
                yield {"op": "set", "key": key, "value": value}


class Call(Fields):
    """One call from the host."""

    def __init__(self, fields: dict[str, Any]) -> None:
        super().__init__(fields)
        self.state, self.shown = State(), ""

    service = staticmethod(service)

    @property
    def text(self) -> str:
        """The text of its result, message or event."""
        holder = self.get("result") or self.get("message") or {}
        handles = [block["handle"] for block in holder.get("content") or () if block["type"] in ("text", "json")]
        texts = [body_of(service("body.read", handle=handle)["body"]).decode("utf-8", "replace") for handle in handles]
        return "\n".join(texts) + str(self.get("event", {}).get("text", ""))

    def show(self, text: object) -> None:
        """Writes to the user's terminal, with no line break added."""
        self.shown += str(text)


class ToolContext:
    """The context of a tool, by the names of Strands and of ADK."""

    def __init__(self, call: Call) -> None:
        use = call["tool"]
        self.state, self.config, self.user_id, self.agent_name = call.state, call.config, call.user_id, call.agent
        self.function_call_id, self.invocation_state = use["id"], Fields()
        self.tool_use = {"toolUseId": use["id"], "name": use["name"], "input": use["input"]}
        self.agent = _Named(state=call.state, name=call.agent)
        self.session = _Named(state=call.state, id=call.session_id, user_id=call.user_id)
        self.actions = _Named()

    def __class_getitem__(cls, _: object) -> type:
        return cls


class _Named:
    def __init__(self, **fields: Any) -> None:
        vars(self).update(fields)

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"{name} belongs to the framework's own agent, which a tool in the sandbox cannot reach")

    def __setattr__(self, name: str, _: object) -> None:
        if name != "skip_summarization":  # it only saves a call of the model
            self.__getattr__(name)
