"""Checks each request on stdin against its SDK's types, and sends it with that SDK."""

import base64
import json
import sys
from collections.abc import Iterator
from functools import cache
from typing import Any

import anthropic
import boto3  # type: ignore[import-untyped]
import openai
from anthropic.types.message_create_params import MessageCreateParamsBase
from openai.types.chat.completion_create_params import CompletionCreateParamsBase
from openai.types.responses.response_create_params import ResponseCreateParamsBase
from pydantic import TypeAdapter


@cache
def adapter(params: Any) -> TypeAdapter[Any]:
    return TypeAdapter(params)


def plain(value: Any) -> Any:
    """Read the lists that pydantic checks only when they are read."""
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | Iterator):
        return [plain(item) for item in value]
    return value


def check(params: Any, body: dict[str, Any]) -> None:
    """A field that the types do not know is dropped, and so makes a difference."""
    fields = {key: value for key, value in body.items() if key != "stream"}
    understood = plain(adapter(params).validate_python(fields))
    assert understood == fields, f"{fields}\nwas read as\n{understood}"


def with_bytes(fields: dict[str, Any]) -> dict[str, Any]:
    return {"bytes": base64.b64decode(fields["bytes"])} if "bytes" in fields else fields


def send(protocol: str, url: str, path: str, body: dict[str, Any]) -> Any:
    if protocol == "bedrock":
        bedrock = boto3.client("bedrock-runtime", endpoint_url=url)
        fields = json.loads(json.dumps(body), object_hook=with_bytes)
        if path.endswith("-stream"):
            return list(bedrock.converse_stream(modelId=path.split("/")[2], **fields)["stream"])
        return bedrock.converse(modelId=path.split("/")[2], **fields)
    options: dict[str, Any] = {"base_url": url, "api_key": "k", "_strict_response_validation": True}
    if protocol == "anthropic":
        check(MessageCreateParamsBase, body)
        options["default_headers"] = {"anthropic-version": "2023-06-01"}  # the one that we speak
        reply = anthropic.Anthropic(timeout=60, **options).messages.create(**body)
    elif path.endswith("/responses"):
        check(ResponseCreateParamsBase, body)
        reply = openai.OpenAI(**options).responses.create(**body)
    else:
        for message in body["messages"]:
            message.pop("reasoning_content", None)  # other servers' field
        check(CompletionCreateParamsBase, body)
        reply = openai.OpenAI(**options).chat.completions.create(**body)
    return list(reply)


for exchange in json.load(sys.stdin):
    answer = send(exchange["Protocol"], exchange["URL"], exchange["Path"], exchange["Body"])
    assert "lookup" in str(answer), answer
    print(exchange["Path"], "agrees")
