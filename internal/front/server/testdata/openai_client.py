"""Uses the agent at AGENT_URL through the openai package."""

import os

import openai
from pydantic import BaseModel

client = openai.OpenAI(base_url=os.environ["AGENT_URL"] + "/v1", api_key="sesame")
chat = client.chat.completions
(model,) = [listed.id for listed in client.models.list()]
assert client.models.retrieve(model).id == "agenthost"

image = "data:image/png;base64," + os.environ["PIXEL"]
whole = chat.create(
    model=model,
    temperature=0.5,
    messages=[
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": "one"},
        {"role": "assistant", "content": "two"},
        {
            "role": "user",
            "content": [{"type": "image_url", "image_url": {"url": image}}],
        },
    ],
)
assert whole.choices[0].message.content == "message 3", whole
assert whole.usage and whole.usage.prompt_tokens > 0

with chat.stream(
    model=model,
    messages=[{"role": "user", "content": "say grüß Gott, 世界"}],
    stream_options={"include_usage": True},
) as stream:
    streamed = stream.get_final_completion()
assert streamed.choices[0].message.content == "grüß Gott, 世界", streamed
assert streamed.choices[0].finish_reason == "stop"
assert streamed.usage and streamed.usage.completion_tokens > 0


class City(BaseModel):
    name: str


parsed = chat.parse(
    model=model,
    messages=[{"role": "user", "content": 'say Here: {"name": "Oslo"}'}],
    response_format=City,
)
assert parsed.choices[0].message.parsed == City(name="Oslo"), parsed

unasked = chat.create(model=model, messages=[{"role": "user", "content": "users"}])
assert "denied" in (unasked.choices[0].message.content or ""), unasked

try:
    chat.create(
        model=model,
        messages=[{"role": "user", "content": "hi"}],
        tools=[{"type": "function", "function": {"name": "mine"}}],
    )
    raise AssertionError("the client's tools were taken")
except openai.BadRequestError as refusal:
    assert "runs its own tools" in refusal.message
    assert refusal.type == "invalid_request_error"

try:
    chat.create(model=model, messages=[{"role": "user", "content": "fail"}])
    raise AssertionError("a failed turn was an answer")
except openai.InternalServerError as failure:
    assert failure.request.headers["x-stainless-retry-count"] == "0", "it ran again"

try:
    client.with_options(api_key="wrong").models.list()
    raise AssertionError("a wrong token was taken")
except openai.AuthenticationError as refusal:
    assert "token is wrong" in refusal.message
