import re
from dataclasses import replace

import pytest

from codeloop_jupyter.agent.text_calls import reply_schema
from codeloop_jupyter.errors import ContextOverflowError, StoppedError
from codeloop_jupyter.messages import Request, UserMessage
from codeloop_jupyter.providers import Capabilities, choose
from codeloop_jupyter.settings import Settings
from codeloop_jupyter.tools import WORKSPACE_TOOLS
from tests.support.real_models import gguf_path, real_ollama

pytestmark = [pytest.mark.real_model, pytest.mark.timeout(900)]

FIX = Request(
    "You fix bugs. Reply with the whole corrected file.",
    (UserMessage("```python\ndef add(a, b):\n    return a - b\n```\nadd must return the sum of a and b. Fix it."),),
    code_block_only=True,
    max_output_tokens=100,
)
ESSAY = Request("", (UserMessage("Write a very long essay about rivers."),))
# The prompt does not ask for JSON, so only the grammar can bring it about.
CALL = Request(
    "", (UserMessage("Say hi."),), max_output_tokens=24, json_schema=reply_schema([t.spec() for t in WORKSPACE_TOOLS])
)


@pytest.fixture(params=["embedded", "ollama"])
def provider(request):
    if request.param == "embedded":
        yield choose(Settings(model=str(gguf_path()), context_window=1024))
    else:
        with real_ollama() as (url, model):
            yield choose(Settings(provider="ollama", base_url=url, model=model, context_window=1024))


def test_a_real_model_stops_streams_one_code_block_and_reports_overflow(provider, user):
    assert provider.open(user) == Capabilities(tool_calling=False, weak=True, small=True)
    assert provider.context_window(user) == 1024

    with pytest.raises(StoppedError):
        provider.reply(ESSAY, user.press_stop, user)
    assert user.stopped_within_a_second()
    user.stop.clear()

    pieces = []
    reply = provider.reply(FIX, pieces.append, user)
    assert len(pieces) > 5
    assert "".join(pieces) == reply.message.text
    assert re.fullmatch(r"```\w*\n[^`]*return a \+ b\n[^`]*```\n*", reply.message.text)

    assert re.match(r'\{\s*"(tool|answer)"\s*:', provider.reply(CALL, pieces.append, user).message.text)

    with pytest.raises(ContextOverflowError, match="does not fit the context"):
        provider.reply(replace(ESSAY, messages=(UserMessage("word " * 3000),)), pieces.append, user)
