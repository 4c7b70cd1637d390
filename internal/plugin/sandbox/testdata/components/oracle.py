"""Runs a component on wasmtime: oracle.py FILE FOLDER, with the folder at /p.

Each line of stdin is a call: [export, arguments]. Each line of stdout is the JSON
of its result, in the forms of docs/guide/components.md, or TRAP. With a third
argument, it prints the CPU nanoseconds of a compile, a load, a first call and a later one.
"""

import json
import math
import sys
import time
from itertools import pairwise
from typing import Any

import wasmtime
from wasmtime import component as c

handles: list[Any] = []


def cases(t: Any) -> dict[str, Any]:
    return dict(t._cases())


def to_wasmtime(t: Any, v: Any) -> Any:
    match t:
        case c.ListType():
            items = [to_wasmtime(t.element, item) for item in v]
            return bytes(items) if isinstance(t.element, c.U8) else items
        case c.TupleType():
            return tuple(map(to_wasmtime, t.elements, v))
        case c.RecordType():
            record = c.Record()
            for name, field in t.fields:
                setattr(record, name, to_wasmtime(field, v.get(name)))
            return record
        case c.FlagsType():
            return set(v)
        case c.F32() | c.F64():
            return float(v)
        case c.OwnType() | c.BorrowType():
            return handles[-1]
        case c.VariantType():
            tag, v = v["tag"], v.get("val")
        case c.OptionType() if v is None or not isinstance(t.payload, c.OptionType):
            tag = "none" if v is None else "some"
        case c.OptionType() | c.ResultType():
            [(tag, v)] = v.items()
        case _:
            return v
    return c.Variant(tag, to_wasmtime(cases(t)[tag], v))


def to_json(t: Any, v: Any) -> Any:
    match t:
        case c.ListType():
            return [to_json(t.element, item) for item in v]
        case c.TupleType():
            return list(map(to_json, t.elements, v))
        case c.RecordType():
            return {name: to_json(field, getattr(v, name)) for name, field in t.fields}
        case c.FlagsType():
            return [name for name in t.names if name in v]
        case c.F32() | c.F64() if not math.isfinite(v):
            return f"{v:+}".replace("inf", "Inf")
        case c.OwnType():
            handles.append(v)
            return "HANDLE"
        case c.VariantType() | c.OptionType() | c.ResultType():
            payload = cases(t)[v.tag]
            value = to_json(payload, v.payload)
            if isinstance(t, c.VariantType):
                return {"tag": v.tag} | ({"val": value} if payload else {})
            return {v.tag: value} if isinstance(t, c.ResultType) or isinstance(payload, c.OptionType) else value
    return v


def start(engine: wasmtime.Engine, component: c.Component) -> tuple[wasmtime.Store, c.Instance]:
    linker, store, wasi = c.Linker(engine), wasmtime.Store(engine), wasmtime.WasiConfig()
    wasi.preopen_dir(sys.argv[2], "/p")
    store.set_wasi(wasi)
    store.set_wasi_http()
    linker.add_wasip2()
    linker.add_wasi_http()
    return store, linker.instantiate(store, component)


def find(store: wasmtime.Store, instance: c.Instance, path: str) -> c.Func:
    index = None
    for name in path.split("#"):
        index = instance.get_export_index(store, name, index)
    assert index, path
    function = instance.get_func(store, index)
    assert function, path
    return function


def call(store: wasmtime.Store, function: c.Func, arguments: dict[str, Any]) -> Any:
    t = function.type(store)
    return to_json(t.result, function(store, *(to_wasmtime(param, arguments.get(name)) for name, param in t.params)))


def measure() -> None:
    engine, times = wasmtime.Engine(), [time.process_time_ns()]
    code = c.Component.from_file(engine, sys.argv[1]).serialize()
    times.append(time.process_time_ns())
    component = c.Component.deserialize(engine, code)
    times.append(time.process_time_ns())
    store, instance = start(engine, component)
    path, arguments = json.loads(input())
    function, calls = find(store, instance, path), 1000
    values = [to_wasmtime(param, arguments.get(name)) for name, param in function.type(store).params]
    function(store, *values)
    times.append(time.process_time_ns())
    for _ in range(calls):
        function(store, *values)
    print(*(b - a for a, b in pairwise(times)), (time.process_time_ns() - times[-1]) // calls)


def answer() -> None:
    config = wasmtime.Config()
    config.cranelift_opt_level = "none"
    engine = wasmtime.Engine(config)
    component = c.Component.from_file(engine, sys.argv[1])
    store, instance = start(engine, component)
    for line in sys.stdin:
        path, arguments = json.loads(line)
        try:
            print(json.dumps(call(store, find(store, instance, path), arguments)))
        except wasmtime.WasmtimeError:
            print("TRAP")
            store, instance = start(engine, component)


# Otherwise the binding guesses a case from the Python type of its value.
setattr(c.VariantType.__mro__[2], "_tagged", lambda _: True)  # noqa: B010
measure() if len(sys.argv) > 3 else answer()
