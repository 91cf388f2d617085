"""What a server has refused in this run, so that it is sent only once."""

from dataclasses import dataclass, field, replace
from typing import Any

from ..errors import ProviderError
from ..events import Notice
from ..messages import AssistantMessage, Message, Request
from . import failures, history


@dataclass
class Refusals:
    """The features that a server has turned down, and how to leave them out of a request."""

    takes_images: bool = False
    takes_schemas: bool = True
    # Optional fields of the request's body.
    fields: set[str] = field(default_factory=set)
    # By identity. Signatures lapse when earlier turns are shortened, or the account changes.
    _reasoning: dict[int, dict[str, Any]] = field(default_factory=dict)

    def allowed(self, request: Request) -> Request:
        if self._reasoning:
            request = replace(request, messages=tuple(map(self._without_lapsed, request.messages)))
        if not self.takes_schemas:
            request = replace(request, json_schema=None)
        return request

    def learn(self, error: ProviderError, sent: Request) -> bool:
        """Returns whether the request would now go out differently."""
        if isinstance(error, failures.SchemaRefusedError) and sent.json_schema:
            self.takes_schemas = False
            return True
        if isinstance(error, failures.ImagesRefusedError) and self.takes_images and history.has_images(sent):
            self.takes_images = False
            return True
        if isinstance(error, failures.ReasoningRefusedError):
            replies = [message for message in sent.messages if isinstance(message, AssistantMessage)]
            lapsed = {id(reply.opaque): reply.opaque for reply in replies if reply.opaque}
            self._reasoning |= lapsed
            return bool(lapsed)
        return False

    def _without_lapsed(self, message: Message) -> Message:
        if isinstance(message, AssistantMessage) and id(message.opaque) in self._reasoning:
            return replace(message, opaque={})
        return message


def images_dropped(model: str) -> Notice:
    return Notice(f"{model} did not accept an image, so it goes on without. Use a model that takes images.", "warning")
