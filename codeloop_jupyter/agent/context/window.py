"""How much one model can be sent: its context window, and how its tokenizer compares with our estimates."""

import re

from ...errors import ContextOverflowError
from ...events import FrontEnd, Notice
from ...messages import PerMessage, Request
from ...providers import Provider
from ...settings import Settings
from ..cost.prices import listed_context_window
from . import tokens

_LONGEST_REPLY = 32_000
# No tokenizer is further from the estimate than this.
_LEAST_SCALE = 0.4
_MOST_SCALE = 3.0
_MARGIN = 1.05
_SMALLEST_WINDOW = 1000
_STATED_LIMIT = re.compile(r"context (?:length|size|window) (?:is|of|\()\D{0,6}(\d{4,8})\b|> (\d{4,8}) maximum")


class Window:
    """Takes and gives estimated tokens, as `tokens` counts them."""

    def __init__(self, provider: Provider, settings: Settings, front_end: FrontEnd) -> None:
        self._provider = provider
        self._front_end = front_end
        self._configured: int | None = None
        if provider.cuts_silently and "context_window" in settings.model_fields_set:
            self._configured = settings.context_window
        self._size: int | None = None
        self._has_asked = False
        self._has_warned = False
        self._scale = 1.0
        # What a refusal has shown to be too much.
        self._refused: int | None = None
        self._last = (0, 0)
        self._sizes = PerMessage[int]()

    def estimate(self, request: Request) -> int:
        fixed = tokens.of_text(request.system) + tokens.of_tools(request.tools)
        return fixed + sum(self._sizes.map(tokens.of_message, request.messages))

    def size(self, wanted: int) -> int | None:
        """In the model's own tokens. Looking it up takes time, so that waits until a prompt might not fit."""
        provider = self._provider
        if not self._has_asked and (self._configured or wanted * self._scale > provider.surely_fits):
            self._has_asked = True
            self._size = (
                provider.context_window(self._front_end)
                or self._configured
                or listed_context_window(provider.name, provider.model, provider.remote_host)
            )
        return self._size

    def room(self, wanted: int) -> int | None:
        """The longest prompt that leaves space for a reply. None where there is no known limit."""
        size = self.size(wanted)
        limits = []
        if size:
            limits.append(int((size - min(size // 5, _LONGEST_REPLY)) / self._scale))
        if self._refused:
            limits.append(self._refused * 3 // 4)
        return min(limits, default=None)

    def admit(self, estimate: int) -> None:
        """Refuse what the server would not refuse itself."""
        if not self._provider.cuts_silently:
            return
        size = self.size(estimate)
        if size and estimate * self._scale > size:
            raise ContextOverflowError(
                f"The request (about {estimate * self._scale:,.0f} tokens) does not fit the context of "
                f"{self._provider.model} ({size:,}). Shorten the task, or serve the model with a longer context."
            )

    def note_refusal(self, estimate: int, complaint: str) -> None:
        self._refused = estimate
        stated = _STATED_LIMIT.search(complaint)
        if stated:
            self._size = int(stated[1] or stated[2])
            self._has_asked = True

    def note_count(self, estimate: int, counted: int) -> None:
        """Learn from the server's own count of a prompt."""
        earlier, counted_earlier = self._last
        self._last = (estimate, counted)
        if counted < _SMALLEST_WINDOW:
            return
        has_stalled = estimate > earlier + _SMALLEST_WINDOW and counted <= counted_earlier
        if not has_stalled and counted >= estimate * _LEAST_SCALE:
            self._scale = min(counted / estimate * _MARGIN, _MOST_SCALE)
        elif self._provider.cuts_silently and self._size is None and not self._has_warned:
            self._has_warned = True
            text = (
                f"The server counted {counted:,} tokens in a prompt of about {estimate:,}, so it may be dropping the "
                "rest. Set context_window to its limit. For Ollama, use --provider ollama."
            )
            self._front_end.show(Notice(text, "warning"))
