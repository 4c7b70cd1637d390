"""Has the host make the requests of http.client, urllib, requests and httpx."""

from __future__ import annotations

import io
import re

from ._channel import base64, body_of, dumps, send

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def _fetch(method: str, url: str, headers: Any, body: bytes, timeout: Any) -> tuple[int, Any, bytes]:
    """The headers are pairs of bytes, as on the wire."""
    seconds = timeout if isinstance(timeout, (int, float)) else 0
    request = {"method": method, "url": url, "headers": dict(headers), "data": base64(body), "timeout": seconds}
    response = send("http", dumps({**request, "manual": True}))  # each library has its own rules for redirects
    if "error" in response:
        raise (TimeoutError if response["timeout"] else ConnectionError)(response["error"])
    received, data = response["headers"], body_of(response)
    if method != "HEAD":
        received["content-length"] = str(len(data))
    # The host has joined them with commas, which their dates have too.
    cookies = re.split(r",(?=[^\s;,=]+=)", received.pop("set-cookie", ""))
    pairs = [*received.items(), *(("set-cookie", cookie) for cookie in cookies if cookie)]
    return response["status"], [(name.encode(), value.encode()) for name, value in pairs], data


def _lines(headers: Any) -> bytes:
    return b"".join(b"%s: %s\r\n" % pair for pair in headers) + b"\r\n"


def _bytes(body: Any) -> bytes:
    if isinstance(body, str):
        return body.encode()
    if body is None or isinstance(body, (bytes, bytearray, memoryview)):
        return bytes(body or b"")
    return b"".join(map(_bytes, body))


def mend_http_client(client: Any) -> None:
    class Socket:
        """Collects a request, and has the response ready when it is read."""

        def __init__(self, connection: Any) -> None:
            self.connection, self.sent = connection, io.BytesIO()
            self.sendall = self.sent.write

        def close(self) -> None: ...

        def makefile(self, _: str) -> io.BytesIO:
            sent, connection = self.sent, self.connection
            sent.seek(0)
            method, target, _ = sent.readline().decode().split()
            headers, body = client.parse_headers(sent), b""
            while headers["transfer-encoding"] and (size := int(sent.readline(), 16)):
                body += sent.read(size + 2)[:size]
            body = body if headers["transfer-encoding"] else sent.read()
            scheme = "https" if connection.default_port == 443 else "http"
            host = f"[{connection.host}]" if ":" in connection.host else connection.host
            url = f"{scheme}://{host}:{connection.port}{target}"
            status, received, data = _fetch(method, url, headers.items(), body, connection.timeout)
            start = f"HTTP/1.1 {status} {client.responses.get(status, '')}\r\nconnection: close\r\n"
            return io.BytesIO(start.encode() + _lines(received) + data)

    def connect(connection: Any) -> None:
        connection.sock = Socket(connection)

    def initialize(connection: Any, *args: Any, context: Any = None, check_hostname: Any = None, **more: Any) -> None:
        client.HTTPConnection.__init__(connection, *args, **more)

    client.HTTPConnection.connect = connect
    secure = {"default_port": 443, "__init__": initialize}
    client.HTTPSConnection = type("HTTPSConnection", (client.HTTPConnection,), secure)
    client._create_https_context = lambda _: None


def mend_requests_adapters(adapters: Any) -> None:
    def send(adapter: Any, request: Any, timeout: Any = None, **_: Any) -> Any:
        try:
            status, headers, data = _fetch(request.method, request.url, request.headers, _bytes(request.body), timeout)
        except OSError as error:
            raise (adapters.ReadTimeout if isinstance(error, TimeoutError) else adapters.ConnectionError)(
                error
            ) from None
        client = __import__("http.client").client
        message = client.parse_headers(io.BytesIO(_lines(headers)))
        raw = __import__("urllib3").HTTPResponse(
            io.BytesIO(data), message.items(), status, reason=client.responses.get(status), preload_content=False
        )
        # Where requests looks for cookies.
        raw._original_response = type(
            "Response", (), {"msg": message, "isclosed": lambda: False, "close": lambda: None}
        )
        return adapter.build_response(request, raw)

    adapters.HTTPAdapter.send = send


def mend_httpx(httpx: Any) -> None:
    def handle(request: Any) -> Any:
        timeout = request.extensions.get("timeout", {}).get("read")
        try:
            status, headers, data = _fetch(request.method, str(request.url), request.headers, request.content, timeout)
        except OSError as error:
            raise (httpx.ReadTimeout if isinstance(error, TimeoutError) else httpx.ConnectError)(str(error)) from None
        return httpx.Response(status, headers=headers, content=data)

    for client in (httpx.Client, httpx.AsyncClient):
        client._init_transport = lambda _, transport=None, **__: transport or httpx.MockTransport(handle)
