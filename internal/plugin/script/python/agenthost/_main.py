"""Imports the script, and answers the host's calls."""

from __future__ import annotations

import sys

import agenthost

from . import _channel, _files, _imports, _tools
from ._call import Call

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def serve() -> None:
    name, script = sys.argv.pop(), None
    fields = _channel.receive()
    _files.watch()
    while True:
        received = _channel.last_line
        try:
            if script is None:
                agenthost.config.update(fields.get("config") or {})
                script = _imports.load(name)
                tools = _tools.find(script)
            if fields["hook"] == "describe":
                from ._describe import manifest

                line = _channel.dumps(manifest(script, tools))
            else:
                try:
                    line = _channel.dumps(_answer(Call(fields), tools, received))
                finally:
                    _files.flush()
        except BaseException as error:
            from ._errors import explain

            if fields["hook"] == "tool":
                line = _channel.dumps({"decision": "continue", **_tools.reply_of(explain(error)), "is_error": True})
            else:
                line = _channel.dumps({"failure": explain(error)})
        fields = _channel.send("reply", line)


def _answer(call: Call, tools: dict[str, agenthost.Tool], received: str) -> dict[str, Any]:
    if call.hook == "tool":
        reply = _tools.reply_of(_tools.run(tools[call.tool.name], call, received))
    else:
        function, modifies, _ = agenthost._hooks[call.hook]
        result = _tools.finished(function(call))
        reply = _hook_reply(result) if modifies else {}
    if call.hook != "authorize_tool" or not modifies:
        reply.setdefault("decision", "continue")
    reply["state"] = [*call.state.changes(), *reply.get("state", ())]
    reply["stdout"] = call.shown + reply.get("stdout", "")
    return reply


def _hook_reply(result: Any) -> dict[str, Any]:
    if result is not None and not isinstance(result, (str, dict)):
        raise TypeError('a hook returns None, a decision, or a reply such as {"decision": "deny", "reason": "…"}')
    reply: dict[str, Any] = {"decision": result} if isinstance(result, str) else dict(result or {})
    if isinstance(reply.get("content"), str):
        reply["content"] = [{"type": "text", "text": reply["content"]}]
    if isinstance(reply.get("question"), str):
        reply["question"] = {"text": reply["question"]}
    return reply
