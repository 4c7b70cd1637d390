"""The tool of builtin:code."""

from __future__ import annotations

import _ast
import gc
import io
import os
import sys

from agenthost import tool
from agenthost._tools import finished

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


@tool
def run_python(code: str) -> dict[str, Any]:
    os.chdir("/artifacts")
    output, status = io.StringIO(), "success"
    sys.stdout = sys.stderr = output
    try:
        _run(code)
    except BaseException as error:
        if not isinstance(error, SystemExit) or error.code:
            import linecache

            from agenthost._errors import explain

            linecache.cache["<code>"] = (len(code), None, code.splitlines(True), "<code>")
            print(explain(error), end="")
            status = "error"
    _release(vars(sys.modules["__main__"]))
    return {"status": status, "content": [{"text": output.getvalue() or "(It printed nothing.)"}]}


def _release(names: dict[str, Any]) -> None:
    """Closes what the code left open, as an exit would: a gzip file needs its end."""
    for name in reversed(list(names)):
        if not name.startswith("__") and not callable(names[name]) and not isinstance(names[name], type(sys)):
            del names[name]
    gc.collect()


def _run(code: str) -> None:
    """Prints the value of a last expression, as a notebook does: models rely on that."""
    main = sys.modules["__main__"] = type(sys)("__main__")
    names, awaits = vars(main), _ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
    names.update(exit=sys.exit, quit=sys.exit)
    tree: Any = compile(code, "<code>", "exec", _ast.PyCF_ONLY_AST | awaits, dont_inherit=True)
    last = tree.body.pop() if tree.body and isinstance(tree.body[-1], _ast.Expr) else None
    finished(eval(compile(tree, "<code>", "exec", awaits, dont_inherit=True), names))
    if last:
        expression: Any = _ast.Expression(last.value)
        value = finished(eval(compile(expression, "<code>", "eval", awaits, dont_inherit=True), names))
        if value is not None:
            print(value)
