"""Taking up a stored conversation."""

from ..agent.conversation import Conversation
from ..agent.prompts import prompt
from ..agent.session import Session
from ..errors import RefusedError
from ..events import FrontEnd, Notice
from ..messages import AssistantMessage, Message, ToolResults, UserMessage
from ..safety.journal import Journal
from ..safety.store import Store
from ..safety.workspace import Workspace
from .base import local_time

_RUNS_SEARCHED_FOR_REVERTS = 200
_MAX_REVERTED_FILES = 20


def resume(session: Session, store: Store, workspace: Workspace, conversation_id: int) -> Conversation:
    """Make this the conversation that the session's next task goes on with."""
    conversation = Conversation.resume(store, conversation_id)
    conversation.messages = _without_unpaired_calls(conversation.messages)
    session.conversations[workspace] = conversation
    session.was_reset = False
    return conversation


def continue_last(session: Session, store: Store, workspace: Workspace, front_end: FrontEnd) -> Conversation | None:
    """Resume the workspace's latest conversation, wherever it was held. None where there is none."""
    sql = "SELECT id, title, at FROM conversations WHERE workspace = ? ORDER BY at DESC, id DESC LIMIT 1"
    rows = store.rows(sql, str(workspace.root))
    if not rows:
        return None
    if session.running_task():
        raise RefusedError(f"Stop the run in progress first: {session.running_task()}")
    last = rows[0]
    conversation = resume(session, store, workspace, last["id"])
    front_end.show(Notice(f"Continuing the conversation of {local_time(last['at'])}: {last['title']}"))
    reverted = _reverted_since(Journal(store), workspace, last["at"])
    if reverted:  # The model would take its earlier edits to be in place.
        conversation.add(UserMessage(prompt("reverted", files=", ".join(reverted[:_MAX_REVERTED_FILES]))))
    return conversation


def _reverted_since(journal: Journal, workspace: Workspace, time: str) -> list[str]:
    paths = set()
    for run in journal.runs([workspace.root], _RUNS_SEARCHED_FOR_REVERTS):
        if run["at"] < time:
            break
        paths |= {entry.path for entry in journal.entries(run["id"]) if entry.tool == "revert"}
    return sorted(paths)


def _without_unpaired_calls(messages: list[Message]) -> list[Message]:
    """Two processes in one conversation store their messages in turn, which can part a call from its result.

    Providers reject a call without its result, and a result without its call.
    """
    kept: list[Message] = []
    for index, message in enumerate(messages):
        if isinstance(message, ToolResults):
            continue
        if not (isinstance(message, AssistantMessage) and message.calls):
            kept.append(message)
        elif index + 1 < len(messages) and _answers(messages[index + 1], message):
            kept += [message, messages[index + 1]]
    return kept


def _answers(following: Message, reply: AssistantMessage) -> bool:
    if not isinstance(following, ToolResults):
        return False
    return [result.call_id for result in following.results] == [call.id for call in reply.calls]
