"""Uses the agent at AGENT_URL through a2a-sdk."""

import asyncio
import os

import httpx
from a2a.client import Client, ClientConfig, create_client
from a2a.helpers import get_message_text, new_text_message
from a2a.types import (
    CancelTaskRequest,
    GetTaskRequest,
    ListTasksRequest,
    Role,
    SendMessageRequest,
    SubscribeToTaskRequest,
    Task,
    TaskState,
)
from a2a.utils.errors import TaskNotFoundError


async def send(client: Client, text: str, task: str = "", context: str = "") -> Task:
    """Returns the task as the responses have left it."""
    message = new_text_message(text, role=Role.ROLE_USER, task_id=task, context_id=context)
    seen = Task()
    async for event in client.send_message(SendMessageRequest(message=message)):
        if event.HasField("task"):
            seen = event.task
        elif event.HasField("status_update"):
            seen.status.CopyFrom(event.status_update.status)
        elif event.artifact_update.append:
            seen.artifacts[0].parts.extend(event.artifact_update.artifact.parts)
        else:
            del seen.artifacts[:]
            seen.artifacts.append(event.artifact_update.artifact)
    return seen


def answer(task: Task) -> str:
    assert task.status.state == TaskState.TASK_STATE_COMPLETED, task
    return "".join(part.text for part in task.artifacts[0].parts)


async def converse(client: Client) -> None:
    first = await send(client, "say hello there")
    assert answer(first) == "hello there"
    assert answer(await send(client, "more", context=first.context_id)) == "message 3"
    assert answer(await client.get_task(GetTaskRequest(id=first.id))) == "hello there"
    listed = await client.list_tasks(ListTasksRequest(context_id=first.context_id))
    assert [task.id for task in listed.tasks][1:] == [first.id]

    paused = await send(client, "users")
    assert paused.status.state == TaskState.TASK_STATE_INPUT_REQUIRED, paused
    assert "Run generate_large_data" in get_message_text(paused.status.message)
    approved = await send(client, "yes", paused.id, paused.context_id)
    assert approved.id == paused.id and "users" in answer(approved), approved

    assert (await send(client, "fail")).status.state == TaskState.TASK_STATE_FAILED
    try:
        await client.get_task(GetTaskRequest(id="none"))
        raise AssertionError("an unknown task was found")
    except TaskNotFoundError:
        pass


async def main() -> None:
    headers = {"Authorization": "Bearer sesame"}
    async with httpx.AsyncClient(headers=headers, timeout=180) as web:

        async def connect(streaming: bool, polling: bool = False) -> Client:
            config = ClientConfig(httpx_client=web, streaming=streaming, polling=polling)
            return await create_client(os.environ["AGENT_URL"], config)

        streaming = await connect(streaming=True)
        await converse(streaming)
        await converse(await connect(streaming=False))

        held = await send(await connect(streaming=False, polling=True), "hold")
        events = streaming.subscribe(SubscribeToTaskRequest(id=held.id))
        assert (await anext(events)).task.status.state == TaskState.TASK_STATE_WORKING
        stopped = await streaming.cancel_task(CancelTaskRequest(id=held.id))
        assert stopped.status.state == TaskState.TASK_STATE_CANCELED
        last = [event async for event in events][-1]
        assert last.status_update.status.state == TaskState.TASK_STATE_CANCELED


asyncio.run(main())
