"""Takes turns in a stored session with a default Strands agent.

Prints, as JSON, the agent's state and how many messages Strands can list.
"""

import argparse
import json

from strands import Agent, tool
from strands.models import BedrockModel
from strands.session import FileSessionManager, S3SessionManager, SnapshotSessionManager
from strands.storage import LocalFileStorage
from strands.storage import S3Storage as S3Blobs
from strands.vended_plugins.context_offloader import (
    ContextOffloader,
    FileStorage,
    S3Storage,
)


@tool
def ledger() -> str:
    """Return the ledger, which is large enough to be offloaded."""
    return "\n".join(f"entry {n}: amount {n * 7}" for n in range(2000))


def bucket_and_prefix(location: str) -> tuple[str, str]:
    bucket, _, prefix = location.removeprefix("s3://").partition("/")
    return bucket, prefix


def open_session(location: str, session_id: str) -> FileSessionManager | S3SessionManager:
    if location.startswith("s3://"):
        return S3SessionManager(session_id, *bucket_and_prefix(location))
    return FileSessionManager(session_id, location)


def open_snapshots(location: str, session_id: str) -> SnapshotSessionManager:
    if location.startswith("s3://"):
        bucket, prefix = bucket_and_prefix(location)
        return SnapshotSessionManager(session_id, storage=S3Blobs(bucket, prefix=prefix))
    return SnapshotSessionManager(session_id, storage=LocalFileStorage(location))


def open_artifacts(location: str) -> FileStorage | S3Storage:
    if location.startswith("s3://"):
        return S3Storage(*bucket_and_prefix(location))
    return FileStorage(location)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for option in ("--model", "--endpoint", "--sessions", "--artifacts", "--session"):
        parser.add_argument(option, required=True)
    parser.add_argument("--snapshots", action="store_true")
    parser.add_argument("prompts", nargs="*")
    args = parser.parse_args()

    session = (open_snapshots if args.snapshots else open_session)(args.sessions, args.session)
    agent = Agent(
        model=BedrockModel(model_id=args.model, endpoint_url=args.endpoint),
        tools=[ledger],
        plugins=[ContextOffloader(storage=open_artifacts(args.artifacts))],
        session_manager=session,
        callback_handler=None,
    )
    for prompt in args.prompts:
        agent.state.set("strands_said", prompt)
        agent(prompt)
    if isinstance(session, SnapshotSessionManager):
        kept = len(agent.messages)
    else:
        kept = len(session.list_messages(args.session, agent.agent_id))
    report = {"state": agent.state.get(), "messages": kept}
    print(json.dumps(report, ensure_ascii=False))


if __name__ == "__main__":
    main()
