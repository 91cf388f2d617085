import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from codeloop_jupyter.errors import UsageError
from codeloop_jupyter.quoting import quote, split_words, with_quoted_mentions


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("""a "b c"  'd e' "" #12 $HOME""", ["a", "b c", "d e", "", "#12", "$HOME"]),
        (r"my\ data/Report\ \(1\).csv Bob\'s\ file", ["my data/Report (1).csv", "Bob's file"]),
        ('--out="my data"/x', ["--out=my data/x"]),
        (r"--out=my\ data", ["--out=my data"]),
        (r'"C:\My Data\" C:\temp\ \\server\$share\ x', ["C:\\My Data\\", "C:\\temp\\", "\\\\server\\$share\\", "x"]),
        (r".\src\ force-app\main\ --out=C:\ x", [".\\src\\", "force-app\\main\\", "--out=C:\\", "x"]),
        (r'''"WHERE Name = 'O\'Brien'"''', [r"WHERE Name = 'O\'Brien'"]),
    ],
)
def test_words(line, words):
    assert split_words(line) == words


def test_an_open_quotation_is_refused():
    with pytest.raises(UsageError, match="not closed"):
        split_words("log Bob's.log")


@given(st.lists(st.text(""" ab.\\/'"$:é\n-=(""")))
def test_a_quoted_word_comes_back_whole(words):
    assert split_words(" ".join(map(quote, words))) == words


def test_a_shell_reads_a_quoted_word_the_same_way():
    word = """my "dir"/Bob's $HOME `x` \\ (1)"""
    assert subprocess.check_output(f"printf %s {quote(word)}", shell=True, text=True) == word


def test_on_windows_a_backslash_never_escapes(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("sys.platform", "win32")
        words = split_words(r"src\ tests")
        quoted = quote(r"C:\My Data\a.csv")
    assert words == ["src\\", "tests"]
    assert quoted == r'"C:\My Data\a.csv"'


@pytest.mark.parametrize(
    ("task", "sent"),
    [
        (r"why's @file:my\ app\ \(1\).py, slow?", """why's @file:"my app (1).py", slow?"""),
        (r"(@file:'a b.py') and @file:c\ d.py.", '(@file:"a b.py") and @file:"c d.py".'),
        ('@file:"a b.py" is it', None),
        (r"@file:a.py's end and @file:src\lib\ isn't @file: x", None),
    ],
)
def test_a_mention_with_spaces_has_one_spelling(task, sent):
    assert with_quoted_mentions(task) == (sent or task)
