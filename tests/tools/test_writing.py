import importlib.util
import py_compile
import stat
from pathlib import Path

import pytest

from codeloop_jupyter.tools.syntax import introduced_error
from tests.support.user import AUTO, NO, YES


@pytest.fixture
def edit(root, user):
    def edit(before, search, replace, name="a.txt"):
        (root / name).write_bytes(before if isinstance(before, bytes) else before.encode())
        result = user.tool("file_edit", *AUTO, path=name, search=search, replace=replace)
        return result, (root / name).read_bytes()

    return edit


@pytest.mark.parametrize(
    ("before", "search", "replace", "after"),
    [
        ("a\r\nb\r\nc\r\n", "a\nb", "a\nx\ny", "a\r\nx\r\ny\r\nc\r\n"),
        ("a\nb\n", "a\r\nb", "x\r\ny", "x\ny\n"),
        ("a\r\nb\nc\r\nd\n", "b", "B", "a\r\nB\nc\r\nd\n"),
        ("a\rb\r", "b", "b\nc", "a\rb\rc\r"),
        ("a  \nb\t\nc\n", "a\nb\n", "x\n", "x\nc\n"),
        ("a\nb\n", "a  \nb ", "x", "x\n"),
        (
            "if a:\n    if b:\n        c\n",
            "if b:\n    c\n",
            "if b:\n    d\n\n    e\n",
            "if a:\n    if b:\n        d\n\n        e\n",
        ),
        ("if b:\n    c\n", "    if b:\n        c", "    if z:\n        c", "if z:\n    c\n"),
        ("def f():\n\tx\n\ty\n", "x\ny", "y\nx", "def f():\n\ty\n\tx\n"),
        ("def f():\n    return 1\n", "return 1", "x = 1\nreturn x", "def f():\n    x = 1\n    return x\n"),
        ("def f():\n    return 1\n", "return 1", "x = 1\n    return x", "def f():\n    x = 1\n    return x\n"),
        ("a\nb", "b", "c\n", "a\nc"),
        ("a\nb\n", "b\n", "c", "a\nc\n"),
        ("a\x0cb\u2028c\n", "c", "d", "a\x0cb\u2028d\n"),
    ],
)
def test_edit_forgives_white_space_and_keeps_the_files_form(edit, before, search, replace, after):
    assert edit(before, search, replace)[1] == after.encode()


@pytest.mark.parametrize(
    ("before", "search", "replace", "message"),
    [
        ("x\ny\nx\n", "x", "z", "several places (lines 1, 3)"),
        ("aaa", "aa", "b", "several places"),
        ("  a\n  b\n    a\n    b\n", "a\nb", "c", "several places"),
        ("if a:\n    b\n", "if a:\n  b\n", "c", "not in a.txt"),
        ("a\n", "a", "a", "exactly as it is"),
        ("a\nb\n", "  a\n  b", "  a\nc", "indented differently"),
        ("é\n".encode("cp1252"), "é", "→", "cp1252, which has no"),
        (b"\x00\x01a", "a", "b", "binary"),
        ("a\n", "a", "\0", "NUL"),
    ],
)
def test_edit_never_guesses(edit, before, search, replace, message):
    result, data = edit(before, search, replace)
    assert message in result["summary"]
    assert data == (before if isinstance(before, bytes) else before.encode())


def test_a_miss_shows_the_nearest_text(edit):
    result, _ = edit(
        "import os\n\ndef total(items):\n    return sum(items)\n", "def total(item):\n    return sum(item)", "x"
    )
    assert result["content"] == "The nearest text begins at line 3:\ndef total(items):\n    return sum(items)"


@pytest.mark.parametrize(
    ("bom", "encoding"),
    [
        (b"", "utf-8"),
        (b"\xef\xbb\xbf", "utf-8"),
        (b"\xff\xfe", "utf-16-le"),
        (b"\xfe\xff", "utf-16-be"),
        (b"", "cp1252"),
    ],
)
def test_an_overwrite_keeps_encoding_bom_line_ends_and_mode(root, user, bom, encoding):
    file = root / "a.sh"
    file.write_bytes(bom + "€5\r\n".encode(encoding))
    file.chmod(0o750)
    assert user.tool("file_read", path="a.sh")["content"] == "€5"
    user.tool("file_write", *AUTO, path="a.sh", content="€6\nné", overwrite=True)
    assert file.read_bytes() == bom + "€6\r\nné\r\n".encode(encoding)
    assert stat.S_IMODE(file.stat().st_mode) == 0o750


def test_a_write_through_a_link_keeps_the_link(root, user):
    (root / "real").write_text("a")
    (root / "link").symlink_to("real")
    user.tool("file_edit", *AUTO, path="link", search="a", replace="b")
    assert ((root / "link").is_symlink(), (root / "real").read_text()) == (True, "b")


def test_write_needs_overwrite(root, user):
    (root / "a").write_text("mine")
    assert "exists" in user.tool("file_write", *AUTO, path="a", content="x")["summary"]
    assert user.tool("file_write", *AUTO, path="a/b", content="x")["status"] == "error"
    assert (root / "a").read_text() == "mine"


CODE = "import os\n\ndef a():\n    return 1\n\ndef b():\n    return 2\n"


@pytest.mark.parametrize(
    "placeholder",
    [
        *("# ... rest unchanged", "# … rest unchanged", "… rest unchanged", "// ... existing code ...", "# ..."),
        *("# (rest of the file remains the same)", "<!-- remaining content unchanged -->", "/* other methods here */"),
        *("[rest of code]", "... # rest of the code"),
    ],
)
def test_an_overwrite_that_leaves_code_out_is_refused(root, user, placeholder):
    (root / "a.py").write_text(CODE)
    result = user.tool(
        "file_write", *AUTO, path="a.py", content=f"def a():\n    return 3\n{placeholder}\n", overwrite=True
    )
    assert "would replace real code" in result["summary"]
    assert (root / "a.py").read_text() == CODE


@pytest.mark.parametrize(
    "line", ["...", "# Keep the rest in the queue", "# Skip existing files", "x = 'rest unchanged'"]
)
def test_ordinary_lines_are_not_taken_for_placeholders(root, user, line):
    (root / "a.py").write_text(CODE)
    assert user.tool("file_write", *AUTO, path="a.py", content=f"{line}\n", overwrite=True)["status"] == "ok"


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("a.py", "x = 1", "x = (1"),
        ("a.json", "[1]", "[1,]"),
        ("a.toml", "a = 1", "a ="),
        ("a.yml", "a: 1", "a: [1"),
        ("a.xml", "<a/>", "<a>"),
        ("A.cls", "class A { Integer x = 1; }", "class A { Integer x = 1 }"),
        ("T.trigger", "trigger T on A (before insert) { f(); }", "trigger T on A (before insert) { f();"),
        ("a.js", "export default class A { @api x = f(1); }", "export default class A { @api x = f(1; }"),
        ("a.ts", "let a: number = 1;", "let a: = 1;"),
    ],
)
def test_a_new_syntax_error_is_on_the_card_and_goes_to_the_model(root, user, name, before, after):
    (root / name).write_text(before)
    result = user.will(YES).tool("file_edit", path=name, search=before, replace=after)
    assert "introduces a syntax error" in user.questions[0].diffs[0].note
    assert "introduces a syntax error" in result["content"]
    assert user.will(YES).tool("file_edit", path=name, search=after, replace=after + " ")["content"] == ""


def test_stale_bytecode_cannot_hide_a_quick_fix(root, edit):
    (root / "m.py").write_text("x = 1")
    py_compile.compile(root / "m.py")
    edit("x = 1", "1", "2", "m.py")
    assert not Path(importlib.util.cache_from_source(root / "m.py")).exists()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("A.cls", "class A { String s = '''\nit's\n'''; Integer n = a[find] ?? 1; }"),
        ("A.cls", "class A { Object o = [SELECT Id FROM B WHERE c IN :d[0] AND e = ']' A CLAUSE OF NEXT YEAR]; }"),
        ("thesis.cls", "\\ProvidesClass{thesis} % a class for theses"),
        ("a.js", "export { a } from './a.json' with { type: 'json' };\nclass A { accessor x = 1; }"),
        ("a.jsx", "x = <a href='?a=1&b=2'>b & c</a>;"),
        ("a.ts", "let a: Promise<import('d3').Selection<A & B>>;"),
    ],
)
def test_no_alarm_where_the_grammar_lags_the_language(name, text):
    assert introduced_error(name, None, text) == ""


def test_an_apex_error_has_its_true_line():
    text = "class A {\n String s = '''\n''';\n Object o = [SELECT Id\n FROM B];\n Integer n = 1\n}"
    assert introduced_error("A.cls", None, text).endswith("line 6: `;` is missing")


STEPS = "".join(f"def step_{n}(x):\n    return x + {n}\n\n\n" for n in range(20))


@pytest.mark.parametrize("rest", ["# [other steps omitted]", "# die übrigen wie gehabt", "", "y = 'new'\n" * 200])
def test_a_write_that_drops_most_of_a_file_asks_in_every_mode(root, user, rest):
    (root / "m.py").write_text(STEPS)
    content = f"def step_0(x):\n    return x\n\n\n{rest}\n"
    result = user.will(NO).tool("file_write", *AUTO, path="m.py", content=content, overwrite=True)
    assert user.questions[0].warnings == (result["content"],)
    assert result["content"].startswith("This drops most of m.py")
    user.will(NO).turn(
        ("file_delete", {"path": "m.py"}), ("file_write", {"path": "m.py", "content": content}), approval="auto-all"
    )
    assert (root / "m.py").read_text() == STEPS


def test_reformatting_drops_nothing(root, user):
    (root / "m.py").write_text(STEPS)
    content = STEPS.replace(":\n    ", ": ").replace(" + ", "+")
    assert user.tool("file_write", *AUTO, path="m.py", content=content, overwrite=True)["status"] == "ok"


@pytest.mark.parametrize(
    ("before", "search", "replace"),
    [
        ("import os\n\nx\n", "import os\n", "import os\nimport sys\n"),
        ("import os\n\nx\n", "import os", "import re\nimport os"),
        ("import os\nimport sysconfig\n", "import os", "import os\nimport sys"),
        ("if a:\n    b()\n", "b()", "b()\nc()"),
        ("if a:\n    b()\n    c()\n", "b()\nc()", "z()\nb()\nc()"),
        ("limit = 1\n", "limit = 1", "limit = 10"),
    ],
)
def test_an_edit_is_not_made_twice(edit, before, search, replace):
    first, once = edit(before, search, replace)
    second, twice = edit(once, search, replace)
    assert first["status"] == "ok"
    assert "already there" in second["summary"]
    assert twice == once


def test_replace_all_twice(root, user):
    (root / "a.py").write_bytes(b"cost = 1\r\nprint(cost, cost_net)\r\n")
    arguments = {"path": "a.py", "search": "cost", "replace": "cost_net", "replace_all": True}
    assert user.tool("file_edit", *AUTO, **arguments)["status"] == "ok"
    assert "already there" in user.tool("file_edit", *AUTO, **arguments)["summary"]
    assert (root / "a.py").read_bytes() == b"cost_net = 1\r\nprint(cost_net, cost_net)\r\n"
