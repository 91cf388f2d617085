"""One session of the runtime's own loop, made to look like a model that gives one reply at a time.

Each tool callback is held open and handed out as a tool call. CodeLoop's result then answers it.
"""

import asyncio
import json
from collections.abc import AsyncGenerator, Iterator
from dataclasses import dataclass, field, replace

from copilot import CopilotClient
from copilot import session_events as events
from copilot.session import (
    Attachment,
    BlobAttachment,
    CopilotSession,
    ModelCapabilitiesOverride,
    ModelSupportsOverride,
    ProviderConfig,
)
from copilot.tools import Tool, ToolBinaryResult, ToolInvocation, ToolResultType
from copilot.tools import ToolResult as CallbackResult

from ...errors import MalformedReplyError
from ...messages import AssistantMessage, Request, ToolResults, Usage, UserMessage
from ..assembler import Delta, Finish, Text
from ..failures import WireError
from ..tool_calls import CallPart
from .replay import opening_message

# After this long without an event, the calls in hand are all that will come; or else the runtime is pinged.
_QUIET_SECONDS = 1.0
# The runtime itself answers a call of an unknown tool, and asks the model again without end.
_MOST_REQUESTS_FOR_A_REPLY = 3


@dataclass(frozen=True)
class Retry:
    """The runtime asks again, so the reply's text so far is void."""

    reason: str


@dataclass(frozen=True)
class _Held:
    """A tool callback that waits for CodeLoop's result."""

    call: ToolInvocation
    result: asyncio.Future[CallbackResult]


@dataclass
class _Progress:
    """What has come of one reply."""

    usage: Usage = field(default_factory=Usage)
    requests: int = 0
    cut_off: bool = False
    over: bool = False
    streamed: set[str] = field(default_factory=set)
    # The ids of the calls that the model made, and of those that are held or that the runtime has refused.
    called: list[str] = field(default_factory=list)
    settled: set[str] = field(default_factory=set)
    held: list[_Held] = field(default_factory=list)

    def has_all_calls(self) -> bool:
        return bool(self.held and self.called) and self.settled.issuperset(self.called)

    def place_of(self, held: _Held) -> int:
        return [*self.called, held.call.tool_call_id].index(held.call.tool_call_id)


class Dialogue:
    """It lasts as long as each request continues the one before."""

    _session: CopilotSession

    def __init__(self, client: CopilotClient) -> None:
        self._client = client
        self._arrivals: asyncio.Queue[object] = asyncio.Queue()
        self._progress = _Progress()
        # All that the runtime has seen. None while a reply is under way, and after one that went wrong.
        self._known: Request | None = None

    async def begin(self, request: Request, model: str, server: ProviderConfig | None) -> None:
        tools = [
            # CodeLoop's gate asks; the runtime must not.
            Tool(t.name, t.description, self._hold, t.parameters, True, skip_permission=True, defer="never")
            for t in request.tools
        ]
        self._session = await self._client.create_session(
            model=model,
            provider=server,
            # For a model that it does not know, the runtime would drop images without a word.
            model_capabilities=ModelCapabilitiesOverride(ModelSupportsOverride(vision=True)) if server else None,
            client_name="codeloop-jupyter",
            system_message={"mode": "replace", "content": request.system},
            tools=tools,
            available_tools=["custom:*"],
            streaming=True,
            # CodeLoop shortens the conversation and bounds the results.
            infinite_sessions={"enabled": False},
            large_output={"enabled": False},
            tool_search={"enabled": False},
            on_event=lambda event: self._arrivals.put_nowait(event.data),
        )
        await self._send(opening_message(request.messages))

    def remember(self, request: Request, reply: AssistantMessage) -> None:
        if not self._progress.cut_off:
            self._known = replace(request, messages=(*request.messages, reply))

    def is_continued_by(self, request: Request) -> bool:
        known = self._known
        if not known or (known.system, known.tools) != (request.system, request.tools):
            return False
        *earlier, last = request.messages
        if tuple(earlier) != known.messages:
            return False
        if isinstance(last, ToolResults):
            return len(last.results) == len(self._progress.held)
        return isinstance(last, UserMessage) and not self._progress.held

    async def go_on(self, request: Request) -> None:
        self._known = None
        last = request.messages[-1]
        if isinstance(last, UserMessage):
            await self._send(last)
        elif isinstance(last, ToolResults):
            for held, result in zip(self._progress.held, last.results, strict=True):
                images = [ToolBinaryResult(image.base64, image.media_type) for image in result.images]
                if not held.result.done():
                    kind: ToolResultType = "failure" if result.is_error else "success"
                    held.result.set_result(CallbackResult(result.content, kind, binary_results_for_llm=images or None))

    async def abandon(self) -> None:
        if hasattr(self, "_session"):
            await self._session.abort()
            await self._session.disconnect()

    async def reply(self) -> AsyncGenerator[Delta | Retry, None]:
        progress = self._progress = _Progress()
        while not (progress.over or progress.has_all_calls()):
            try:
                arrival = await asyncio.wait_for(self._arrivals.get(), _QUIET_SECONDS)
            except TimeoutError:
                progress.over = bool(progress.held)
                await self._client.ping()  # Nothing else tells that the runtime has died.
            else:
                for delta in self._deltas(arrival):
                    yield delta
        if progress.cut_off:
            await self._session.abort()
        progress.held.sort(key=progress.place_of)
        for slot, held in enumerate(progress.held):
            arguments = json.dumps(held.call.arguments or {}, ensure_ascii=False)
            yield CallPart(slot, held.call.tool_call_id, held.call.tool_name, arguments)
        yield progress.usage
        yield Finish(progress.cut_off)

    def _deltas(self, arrival: object) -> Iterator[Delta | Retry]:
        progress = self._progress
        match arrival:
            case _Held(call):
                progress.held.append(arrival)
                progress.settled.add(call.tool_call_id)
            case events.ToolExecutionCompleteData(tool_call_id=call_id):
                progress.settled.add(call_id)
            case events.AssistantMessageDeltaData(delta_content=text, message_id=message_id):
                progress.streamed.add(message_id)
                yield Text(text)
            case events.AssistantMessageData(content=text, message_id=message_id, tool_requests=calls):
                progress.called += [call.tool_call_id for call in calls or ()]
                if message_id not in progress.streamed:
                    yield Text(text)
            case events.AssistantUsageData():
                counts = (getattr(arrival, name) or 0 for name in vars(progress.usage))
                progress.usage += Usage(*counts)
                progress.cut_off = arrival.finish_reason == "length"
            case events.AssistantTurnStartData():
                # Left alone, the runtime would have the model go on from where it was cut off.
                progress.over = progress.cut_off
                progress.requests += 1
                progress.called = []
                progress.settled = set()
                if progress.requests > _MOST_REQUESTS_FOR_A_REPLY:
                    raise MalformedReplyError("Copilot's model keeps making invalid tool calls. Try another model.")
            case events.AssistantTurnRetryData(reason=reason):
                yield Retry((reason or "it failed").replace("_", " "))
            case events.SessionTruncationData():
                raise WireError("refused", "the runtime began to drop messages", 413)
            case events.SessionErrorData(message=message, status_code=status):
                # An empty reply is the loop's to deal with.
                if status or not (progress.usage.input_tokens and message.startswith("No response was returned")):
                    raise WireError("refused", message, status or 0)
            case events.SessionIdleData():
                progress.over = True

    async def _hold(self, call: ToolInvocation) -> CallbackResult:
        held = _Held(call, asyncio.get_running_loop().create_future())
        self._arrivals.put_nowait(held)
        return await held.result

    async def _send(self, message: UserMessage) -> None:
        images: list[Attachment] = [
            BlobAttachment(type="blob", data=image.base64, mimeType=image.media_type) for image in message.images
        ]
        await self._session.send(message.text, attachments=images or None)
