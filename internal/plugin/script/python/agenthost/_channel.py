"""Lines of JSON to and from the host. Importing json would double the time to start."""

from __future__ import annotations

import _json
import io

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_PATH = "/dev/agenthost/channel"
_reader, _writer = io.BufferedReader(io.FileIO(_PATH)), io.BufferedWriter(io.FileIO(_PATH, "w"))


class _Decoding:
    strict, object_hook, object_pairs_hook = True, None, None
    parse_float, parse_int, parse_constant = float, int, float


_c: Any = _json
_scan = _c.make_scanner(_Decoding)
last_line = ""


def loads(text: str) -> Any:
    return _scan(text, 0)[0]


def loads_with_digits(text: str) -> tuple[Any, dict[int, str]]:
    """Also returns how each float was written, by its id."""
    digits: dict[int, str] = {}

    def parse_float(written: str) -> float:
        digits[id(number := float(written))] = written
        return number

    return _c.make_scanner(type("Decoding", (_Decoding,), {"parse_float": parse_float}))(text, 0)[0], digits


def dumps(value: Any, spaced: bool = False) -> str:
    """Spaced is for a model, as Strands writes it, and lets NaN through."""
    colon, comma = (": ", ", ") if spaced else (":", ",")
    encode = _c.make_encoder({}, _plain, _c.encode_basestring, None, colon, comma, False, False, spaced)
    return "".join(encode(value, 0))


def _plain(value: Any) -> Any:
    if hasattr(value, "__dataclass_fields__") and not isinstance(value, type):
        return {name: getattr(value, name) for name in value.__dataclass_fields__}
    if hasattr(value, "_value_"):
        return value.value
    if hasattr(value, "isoformat"):
        return value.isoformat()
    if hasattr(value, "keys") and hasattr(value, "__getitem__"):
        return dict(value)
    if isinstance(value, (set, frozenset, range)) or hasattr(value, "__next__"):
        return list(value)
    return str(value)


def send(name: str, line: str) -> Any:
    """Returns the host's answer, which after a reply is the next call."""
    _writer.write(f"{name} {line}\n".encode("utf-8", "replace"))
    _writer.flush()
    return receive()


def receive() -> Any:
    global last_line
    last_line = _reader.readline().decode("utf-8", "replace")
    return loads(last_line)


def service(method: str, **fields: Any) -> Any:
    response = send("service", dumps({"method": method, **fields}))
    if "error" in response:
        raise RuntimeError(response["error"])
    return response


def base64(data: bytes) -> str:
    import binascii

    return binascii.b2a_base64(data, newline=False).decode()


def body_of(fields: dict[str, Any]) -> bytes:
    import binascii

    return binascii.a2b_base64(fields.get("data") or "") + str(fields.get("text", "")).encode()
