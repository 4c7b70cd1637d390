"""The guest of the tests on components. world.wit says what it does."""

import datetime
import os
import secrets
import socket
import sys
import time
import urllib.parse

from componentize_py_types import Err, Ok
from wit_world.imports import outgoing_handler, streams, types


class Counter:
    def __init__(self, start: int) -> None:
        self.total = start

    def add(self, n: int) -> int:
        self.total += n
        return self.total


# componentize-py looks for a resource in a module that is named after its interface.
sys.modules["values"] = sys.modules[__name__]


class Values:
    given = ""

    def echo(self, v: object) -> object:
        Values.given = repr(v)
        return v

    echo_bool = echo_s8 = echo_u8 = echo_s16 = echo_u16 = echo_s32 = echo_u32 = echo_s64 = echo_u64 = echo
    echo_f32 = echo_f64 = echo_char = echo_string = echo_bytes = echo_lists = echo_tuple = echo_enum = echo
    echo_few = echo_many = echo_record = echo_variant = echo_option = echo_options = echo_results = echo_nested = echo

    def echo_spilled(self, a: object, b: object, c: object) -> object:
        return self.echo((a, b, c))

    def divide(self, a: float, b: float) -> float:
        if b == 0:
            raise Err("division by zero")
        return a / b

    def peek(self, lent: Counter) -> int:
        return lent.total

    spend = peek

    def last(self) -> str:
        return Values.given


class WitWorld:
    calls = 0

    def do(self, action: str) -> str:
        WitWorld.calls += 1
        try:
            return act(*action.partition(" ")[::2])
        except OSError as error:
            raise Err(str(error)) from error


held: list[object] = []


def act(action: str, rest: str) -> str:
    match action:
        case "echo":
            return rest
        case "count":
            return str(WitWorld.calls)
        case "fail":
            raise Err(rest)
        case "abort":
            os.abort()
        case "exit":
            os._exit(int(rest))
        case "spin":
            while True:
                pass
        case "sleep":
            time.sleep(3600)
        case "hoard":
            while len(held) != int(rest):
                held.append(bytearray(1 << 20))
        case "handles":
            while True:
                types.Fields.from_list([("a", b"x" * 100_000)]).finalizer.detach()  # type: ignore[attr-defined]
        case "flood":
            return "x" * int(rest)
        case "print":
            for stream in sys.stdout, sys.stderr:
                print(rest, end="", file=stream, flush=True)
        case "babble":
            while True:
                print("x" * (1 << 20))
        case "now":
            return datetime.datetime.now(datetime.UTC).isoformat()
        case "random":
            return secrets.token_hex()
        case "env":
            return ",".join(f"{name}={value}" for name, value in os.environ.items())
        case "connect":
            socket.socket().connect(("127.0.0.1", int(rest)))
        case "get" | "post":
            return request(*rest.partition(" ")[::2])
        case _:
            return on_files(action, *rest.partition(" ")[::2])
    return "done"


def request(url: str, content: str) -> str:
    parts = urllib.parse.urlsplit(url)
    outgoing = types.OutgoingRequest(types.Fields.from_list([("x-guest", b"one"), ("x-guest", b"two")]))
    outgoing.set_scheme(types.Scheme_Other(parts.scheme))
    outgoing.set_authority(parts.netloc or "127.0.0.1")
    outgoing.set_path_with_query(f"{parts.path}?{parts.query}")
    body = None
    if content:
        outgoing.set_method(types.Method_Post())
        body = outgoing.body()
    future = outgoing_handler.handle(outgoing, None)
    if body:
        with body.write() as sink:
            for letter in content:
                sink.blocking_write_and_flush(letter.encode())
        types.OutgoingBody.finish(body, None)
    future.subscribe().block()
    answer = future.get()
    assert isinstance(answer, Ok)
    if isinstance(answer.value, Err):
        raise Err(repr(answer.value.value))
    incoming = answer.value.value.consume()
    data = b""
    with incoming.stream() as source:
        try:
            while True:
                data += source.blocking_read(3)
        except Err as end:
            assert isinstance(end.value, streams.StreamError_Closed)
    return data.decode()


def on_files(action: str, path: str, other: str) -> str:
    match action:
        case "read":
            with open(path) as file:
                return file.read()
        case "list":
            return " ".join(sorted(os.listdir(path)))
        case "write" | "append":
            with open(path, action[0]) as file:
                file.write(other)
        case "truncate":
            os.open(path, os.O_RDONLY | os.O_TRUNC | os.O_CREAT)
        case "touch":
            os.utime(path, (1, 1))
        case "stat":
            return f"{os.stat(path).st_size} {os.stat(path).st_mtime}"
        case "mkdir":
            os.makedirs(path)
        case "remove":
            (os.rmdir if os.path.isdir(path) and not os.path.islink(path) else os.remove)(path)
        case "rename":
            os.rename(path, other)
        case "symlink":
            os.symlink(path, other)
        case "link":
            os.link(path, other)
        case "hold":
            while True:
                os.open(path, os.O_RDONLY)
        case _:
            raise Err("unknown action " + action)
    return "done"
