"""Notices a reply that has begun to say the same thing over and over."""

from ..messages import Message, ToolResults

# Each must hold at least four copies of what is repeated.
_SPANS = (1000, 4000)


def repeats_itself(text: str, messages: tuple[Message, ...]) -> bool:
    """A model may copy a file that is repetitive, so what stands in its prompt does not count."""
    for span in _SPANS:
        end = text[-span:]
        is_periodic = len(end) == span and end.find(end[: span * 3 // 4], 1) > 0
        if is_periodic and not any(end in _text_of(message) for message in messages):
            return True
    return False


def _text_of(message: Message) -> str:
    if isinstance(message, ToolResults):
        return "\n".join(result.content for result in message.results)
    if message.role == "user":
        return message.text
    return ""
