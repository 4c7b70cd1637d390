"""An MCP server in the official Python SDK: on stdio, or with --http on a port that it prints."""

import base64
import os
import socket
import sys

import uvicorn
from mcp.server.mcpserver import Context, Image, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from pydantic import BaseModel

PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg=="

server = MCPServer("python", log_level="ERROR")


class Weather(BaseModel):
    city: str
    degrees: float


@server.tool()
def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


@server.tool()
def weather(city: str) -> Weather:
    """Give a structured result."""
    if city != "東京":
        raise ToolError("no such city")
    return Weather(city=city, degrees=21.5)


@server.tool()
def picture() -> Image:
    """Give an image."""
    return Image(data=base64.b64decode(PIXEL), format="png")


@server.tool()
async def learn(ctx: Context) -> str:
    """Gain a tool."""
    server.add_tool(lambda: "a new trick", name="trick")
    await ctx.notify_tools_changed()
    return "learnt"


@server.tool()
def die() -> str:
    """End in the middle of a call."""
    os._exit(7)


if "--http" in sys.argv:
    listener = socket.create_server(("127.0.0.1", 0))
    print(listener.getsockname()[1], flush=True)
    uvicorn.Server(uvicorn.Config(server.streamable_http_app(), log_level="error")).run([listener])
else:
    server.run()
