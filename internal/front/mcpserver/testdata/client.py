"""Drives `agenthost mcp` with the official Python SDK. Usage: client.py BINARY, in a project."""

import os
import sys
from pathlib import Path
from typing import Any

import anyio
from mcp import Client, StdioServerParameters
from mcp.types import TextContent, ToolListChangedNotification

CONFIG = Path("agent.toml")
AGENTHOST = StdioServerParameters(command=sys.argv[1], args=["mcp"], env=dict(os.environ))


async def names(client: Client) -> list[str]:
    return [tool.name for tool in (await client.list_tools()).tools]


async def call(client: Client, name: str, **arguments: Any) -> tuple[bool, str]:
    result = await client.call_tool(name, arguments)
    return result.is_error, "".join(part.text for part in result.content if isinstance(part, TextContent))


async def check_calls(client: Client) -> None:
    assert await names(client) == ["generate_large_data"]
    failed, text = await call(client, "generate_large_data", count=500)
    assert not failed and "user500@example.com" in text, text[:500]
    failed, text = await call(client, "generate_large_data", count="many")
    assert failed and "schema" in text, text


def add_plugin() -> None:
    CONFIG.write_text(CONFIG.read_text() + '\n[[plugin]]\nsource = "builtin:time"\n')


async def check_added(client: Client) -> None:
    assert "get_time" in await names(client)
    failed, text = await call(client, "get_time", time="2030-01-01T00:00:00Z", zone="Asia/Tokyo")
    assert not failed and text.startswith("2030-01-01T09:00:00+09:00"), text


async def with_handshake() -> None:
    changed = anyio.Event()

    async def on_message(message: object) -> None:
        if isinstance(message, ToolListChangedNotification):
            changed.set()

    async with Client(AGENTHOST, mode="legacy", message_handler=on_message) as client:
        await check_calls(client)
        add_plugin()
        await changed.wait()
        await check_added(client)
        print("ok", client.protocol_version)


async def with_subscription() -> None:
    async with Client(AGENTHOST) as client:
        await check_calls(client)
        async with client.listen(tools_list_changed=True) as notices:
            add_plugin()
            await anext(aiter(notices))
        await check_added(client)
        print("ok", client.protocol_version)


async def main() -> None:
    original = CONFIG.read_text()
    for check in (with_handshake, with_subscription):
        CONFIG.write_text(original)
        with anyio.fail_after(180):
            await check()


anyio.run(main)
