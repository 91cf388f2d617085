import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from codeloop_jupyter.redaction import StreamRedactor, redact, remember_secret
from tests.support.model_server import Turn
from tests.support.user import AUTO, YES

# Made up, and put together here so that no scanner takes them for real.
KEY = "sk-" + "proj-Zx81kLmQ0aBcDeFgHiJkLmN"
PEM_LINE = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASC" * 2
CASES = [
    ("Authorization: Bearer abcdef", "Authorization: Bearer [REDACTED]"),
    ('{"authorization": "Basic dXNlcjpwYXNz"}', '{"authorization": "Basic [REDACTED]"}'),
    ("curl -H 'bearer a1b2c3d4e5f6'", "curl -H 'bearer [REDACTED]'"),
    ("postgres://app:p@ss@db.example/x", "postgres://[REDACTED]@db.example/x"),
    (f"use {KEY} here", "use [REDACTED] here"),
    ("sid=00D5g000004ABCD" + "!AQcAQH0dMHZfz972Szmpkb58urFRkgeBGs", "sid=[REDACTED]"),
    ("force://PlatformCLI::5Aep861x@my.example.com ok", "[REDACTED] ok"),
    ("ghp_" + "a1" * 18, "[REDACTED]"),
    ("AKIA" + "A1" * 8, "[REDACTED]"),
    ('api_key = "f00ba4f00ba4"', 'api_key = "[REDACTED]"'),
    ("X-Api-Key: f00ba4f00ba4", "X-Api-Key: [REDACTED]"),
    ("DB_PASSWORD=correcthorse", "DB_PASSWORD=[REDACTED]"),
    ("https://h.example/?access_token=a1b2c3d4e5&x=1", "https://h.example/?access_token=[REDACTED]&x=1"),
    (
        f"-----BEGIN PRIVATE KEY-----\n{PEM_LINE}\n{PEM_LINE}\n-----END",
        "-----BEGIN PRIVATE KEY-----\n[REDACTED]\n[REDACTED]\n-----END",
    ),
]
ORDINARY = [
    'headers = {"Authorization": f"Bearer {token}"}',
    "Use Bearer authentication, with scikit or sk-learn-compatible-models.",
    "token = self.token2\npassword = get_password()\nmax_tokens=10000000",
    "https://example.com:8080/a@b and git@example.com:a/b.git",
    'API_KEY=os.environ["API_KEY"]\nTOKEN=$TOKEN_FROM_CI\nf"postgres://{user}:{password}@db"',
    "task-0123456789abcdefghij",
]


@pytest.mark.parametrize(("text", "expected"), CASES)
def test_secrets_are_redacted(text, expected):
    assert redact(text) == redact(expected) == expected


@pytest.mark.parametrize("text", ORDINARY)
def test_ordinary_code_is_left_alone(text):
    assert redact(text) == text


@settings(max_examples=200)
@given(pieces=st.lists(st.sampled_from([case for case, _ in CASES] + ORDINARY), max_size=4), data=st.data())
def test_a_stream_split_anywhere_gives_the_same_text(pieces, data):
    text, stream, shown = " ;\n".join(pieces), StreamRedactor(), ""
    rest = text
    while rest:
        size = data.draw(st.integers(1, 12))
        shown, rest = shown + stream.feed(rest[:size]), rest[size:]
    assert shown + stream.flush() == redact(text)


def test_ordinary_words_are_not_held_back():
    stream = StreamRedactor()
    assert [stream.feed(word) for word in ("The", " tests", " token")] == ["The", " tests", " token"]


def test_what_could_begin_a_known_secret_waits_for_the_next_chunk():
    remember_secret("not-for-the-trace")
    stream = StreamRedactor()
    shown = [stream.feed(word) for word in ("A token", " is not-for", "-the-trace", ".")]
    assert shown == ["A toke", "n is ", "", "[REDACTED]."]


@pytest.mark.parametrize("size", range(1, 9))
def test_indented_code_and_double_spaces_are_not_held_back(size):
    text = "  Two  spaces.\n\n```python\ndef f(a):\n    if a:\n        return  1\n```\n" * 5
    stream, shown = StreamRedactor(), ""
    for start in range(0, len(text), size):
        shown += stream.feed(text[start : start + size])
        assert len(text[: start + size]) - len(shown) <= 3


def test_no_secret_reaches_the_trace_the_log_or_the_model(root, user, model, monkeypatch):
    monkeypatch.setenv("MY_SERVICE_TOKEN", "plainLookingValue")
    (root / "conf.py").write_text(f'KEY = "{KEY}"\nx = 1\n')
    calls = [
        ("file_read", {"path": "conf.py"}),
        ("grep", {"pattern": "KEY"}),
        ("bash", {"command": "cat conf.py; echo $MY_SERVICE_TOKEN"}),
        ("file_edit", {"path": "conf.py", "search": "x = 1", "replace": "x = 2"}),
    ]
    model.script(Turn(calls=calls), Turn(f"FINAL: it is {KEY}", chunk_size=3))
    result = user.will(YES).run("go", *AUTO)
    user.will(YES).tool("bash", command=f"echo {KEY}")
    everything = json.dumps([model.requests, result, user.do("audit").data, user.do("journal", "last").data]) + repr(
        user.events
    )
    assert KEY[8:] not in everything
    assert "plainLookingValue" not in everything
    assert (root / "conf.py").read_text() == f'KEY = "{KEY}"\nx = 2\n'


def test_a_range_inside_a_private_key_is_redacted_too(root, user):
    (root / "a.txt").write_text("-----BEGIN RSA PRIVATE KEY-----\n" + f"{PEM_LINE}\n" * 5)
    assert user.tool("file_read", path="a.txt", start_line=3, end_line=4)["content"] == "[REDACTED]\n[REDACTED]"


def test_redacted_text_is_never_written_back(root, user, model):
    (root / "conf.py").write_text(original := f'KEY = "{KEY}"\n')
    copy = 'KEY = "[REDACTED]"\nx = 1\n'
    assert user.tool("file_write", *AUTO, path="conf.py", content=copy, overwrite=True)["status"] == "error"
    model.script(
        Turn(calls=[("file_read", {"path": "conf.py"})]),
        Turn(calls=[("file_write", {"path": "copy.py", "content": copy}), ("bash", {"command": f"echo '{copy}' > c"})]),
        "FINAL: ok",
    )
    user.run("copy it", *AUTO)
    assert [(file.name, file.read_text()) for file in root.iterdir()] == [("conf.py", original)]


def test_the_marker_itself_can_be_written_where_nothing_was_hidden(root, user):
    assert user.tool("file_write", *AUTO, path="mask.py", content='MASK = "[REDACTED]"')["status"] == "ok"
