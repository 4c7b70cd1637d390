"""Serves one a2a-sdk agent in three ways, and prints its address."""

import socket

import uvicorn
from a2a.helpers import (
    new_data_part,
    new_task_from_user_message,
    new_text_message,
    new_text_part,
)
from a2a.server.agent_execution import AgentExecutor, RequestContext
from a2a.server.events import EventQueue
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import (
    create_agent_card_routes,
    create_jsonrpc_routes,
    create_rest_routes,
)
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from a2a.types import AgentCapabilities, AgentCard, AgentInterface, AgentSkill
from starlette.applications import Starlette
from starlette.routing import Mount


class Weather(AgentExecutor):
    async def execute(self, context: RequestContext, event_queue: EventQueue) -> None:
        assert context.message
        text, task = context.get_user_input(), context.current_task
        if text == "direct":
            await event_queue.enqueue_event(new_text_message("No task needed."))
            return
        if task is None:
            task = new_task_from_user_message(context.message)
            await event_queue.enqueue_event(task)
        update = TaskUpdater(event_queue, task.id, task.context_id)
        await update.start_work()
        if text == "fail":
            await update.failed(new_text_message("No forecast."))
        elif text == "ask":
            await update.add_artifact([new_text_part("Forecast")])
            await update.requires_input(new_text_message("Which city?"))
        elif text == "chunks":
            await update.add_artifact([new_text_part("Sun")], "a")
            await update.add_artifact([new_text_part("ny all day.")], "a", append=True)
            await update.add_artifact([new_data_part({"degrees": 21})])
            await update.complete()
        else:
            await update.complete(new_text_message(f"Rain in {text}."))

    async def cancel(self, context: RequestContext, event_queue: EventQueue) -> None:
        assert context.task_id and context.context_id
        await TaskUpdater(event_queue, context.task_id, context.context_id).cancel()


listener = socket.create_server(("127.0.0.1", 0))
address = f"http://127.0.0.1:{listener.getsockname()[1]}"


def mount(way: str) -> Mount:
    rest = way == "rest"
    interface = AgentInterface(
        url=f"{address}/{way}" + ("" if rest else "/rpc"),
        protocol_binding="HTTP+JSON" if rest else "JSONRPC",
        protocol_version="1.0",
    )
    card = AgentCard(
        name="weather",
        description="Forecasts.",
        version="1",
        default_input_modes=["text/plain"],
        default_output_modes=["text/plain"],
        skills=[AgentSkill(id="f", name="f", description="Forecasts.", tags=["sky"])],
        supported_interfaces=[interface],
        capabilities=AgentCapabilities(streaming=way != "polled"),
    )
    handler = DefaultRequestHandler(Weather(), InMemoryTaskStore(), card)
    calls = create_rest_routes(handler) if rest else create_jsonrpc_routes(handler, "/rpc")
    return Mount("/" + way, routes=[*create_agent_card_routes(card), *calls])


app = Starlette(routes=[mount(way) for way in ("streaming", "polled", "rest")])
print(address, flush=True)
uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])
