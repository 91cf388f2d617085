import itertools
import json

import pytest

from codeloop_jupyter.agent.conversation import Conversation
from codeloop_jupyter.errors import ContextOverflowError
from codeloop_jupyter.safety.store import open_store
from tests.support.model_server import Turn
from tests.support.model_streams import count_tokens
from tests.support.user import AUTO

TASK = "Study every part, and never touch the billing code."


def lines(name, count):
    return "".join(f"{name}_line_{number} = {number}\n" for number in range(count))


def play(model, turns):
    """Plays these turns, writes notes when asked to, and counts tokens as a server does."""
    turns = iter(turns)

    def improvise(body):
        turn = next(turns) if body.get("tools") else Turn("NOTES OF THE MODEL")
        turn.tokens = count_tokens(body), 7
        return turn

    model.improvise = improvise


@pytest.fixture
def reads(root):
    for number in range(12):
        (root / f"part{number}.py").write_text(lines(f"part{number}", 150))
    calls = [("file_read", {"path": f"part{number}.py"}) for number in range(12)]
    return [*(Turn(calls=[call], reasoning="hmm") for call in calls), Turn("FINAL: ok")]


@pytest.fixture
def small(any_model, monkeypatch):
    monkeypatch.setattr("codeloop_jupyter.providers.claude.Claude.surely_fits", 0)
    any_model.context = 8000
    return any_model


def test_old_results_are_trimmed_before_the_server_has_to_refuse(user, small, reads):
    play(small, reads)
    assert user.run(TASK)["ok"]
    last = json.dumps(small.requests[-1])
    assert small.overflows == 0
    assert [part in last for part in (TASK, "ok: part0.py", "part0_line", "part11_line_149")] == [1, 1, 0, 1]
    assert 1 <= user.screen.count("left out old tool results") <= 3


def test_then_the_earlier_turns_are_summarised(user, small):
    writes = [("file_write", {"path": f"new{n}.py", "content": lines(f"new{n}", 120)}) for n in range(14)]
    play(small, [*(Turn(calls=[call]) for call in writes), Turn("FINAL: ok")])
    assert len(user.run(TASK, *AUTO)["changed"]) == 14
    last = json.dumps(small.requests[-1])
    assert small.overflows == 0
    assert [part in last for part in (TASK, "NOTES OF THE MODEL", "new0_line", "new13_line")] == [1, 1, 0, 1]
    assert "NOTES OF THE MODEL" not in user.screen
    (conversation,) = user.session.conversations.values()
    assert Conversation.resume(open_store(), conversation.id).messages == conversation.messages


def test_a_result_longer_than_the_window_is_cut_and_says_so(root, user, small):
    (root / "big.py").write_text(lines("big", 2200))
    play(small, [Turn(calls=[("file_read", {"path": "big.py"}), ("list_dir", {})]), Turn("FINAL: ok")])
    assert user.run(TASK)["ok"]
    last = json.dumps(small.requests[-1])
    assert all(part in last for part in ("big_line_0 ", "big_line_2199", "lines left out", "range of lines"))
    assert (small.overflows, count_tokens(small.requests[-1]) > 4000) == (0, True)


def test_an_unknown_window_is_learned_from_a_refusal(user, model, reads):
    model.context, model.tells_context = 6000, False
    play(model, reads)
    assert user.run(TASK)["ok"]
    assert model.overflows == 1


def test_a_limit_that_a_refusal_states_is_taken_up_at_once(root, user, model):
    (root / "big.py").write_text(lines("big", 2200))
    refusal = Turn(status=400, error="This model's maximum context length is 4096 tokens. You sent 13000.")
    model.script(Turn(calls=[("file_read", {"path": "big.py"})]), refusal, "FINAL: ok")
    assert user.run(TASK)["ok"]
    assert count_tokens(model.requests[-1]) < 4096


@pytest.mark.parametrize("provider", ["openai", "lmstudio"])
def test_a_task_that_cannot_fit_never_reaches_a_server_that_would_cut_it(user, model, provider):
    model.context = 6000
    model.improvise = lambda body: Turn("FINAL: ok")
    flags = ("--provider", provider, "--base-url", f"{model.url}/v1", "--model", "scripted")
    with pytest.raises(ContextOverflowError, match=r"does not fit the context of scripted \(6,000\)"):
        user.run("word " * 20_000, *flags)
    assert user.run("A short one", *flags)["ok"]
    assert model.overflows == 0


def test_a_server_that_drops_tokens_is_found_out(user, model, reads):
    for turn in reads:
        turn.tokens = 4096, 7
    model.script(*reads)
    user.run(TASK)
    assert user.screen.count("may be dropping") == 1


def test_the_setting_serves_where_the_server_says_nothing(user, model, reads, monkeypatch):
    monkeypatch.setenv("CODELOOP_CONTEXT_WINDOW", "6000")
    model.context, model.tells_context = 6000, False
    play(model, reads)
    assert (user.run(TASK)["ok"], model.overflows) == (True, 0)


def test_each_request_begins_with_the_one_before(user, any_model, reads):
    def unmarked(value):
        return json.dumps(value).replace(', "cache_control": {"type": "ephemeral"}', "")

    any_model.script(*reads[:3], "FINAL: ok", reads[3], "FINAL: ok")
    user.run(TASK)
    user.run("One more")
    requests = [request for request in any_model.requests if request.get("tools")]
    for earlier, later in itertools.pairwise(requests):
        assert unmarked(later["messages"]).startswith(unmarked(earlier["messages"])[:-1])
        assert (later["tools"], later.get("system")) == (earlier["tools"], earlier.get("system"))
