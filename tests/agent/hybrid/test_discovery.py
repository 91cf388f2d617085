import pytest

from codeloop_jupyter.agent.context import tokens
from codeloop_jupyter.agent.context.workspace_map import discover
from codeloop_jupyter.agent.hybrid.changes import compressed
from codeloop_jupyter.agent.testing import command_for_tests
from codeloop_jupyter.safety.diffs import text_diff
from codeloop_jupyter.safety.workspace import Workspace


def make(root, files):
    for path, text in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(text if isinstance(text, bytes) else text.encode())


def summary(root, task, **options):
    return discover(Workspace(root), task, lambda: None, **options).summary


@pytest.fixture
def large(root):
    make(root, {f"pkg/m{n % 20}/unit{n}.py": f"def handle_{n}(event):\n    return {n}\n" for n in range(400)})
    filler = "".join(f"def helper_{n}():\n    pass\n" for n in range(1500))
    make(root, {"pkg/m3/misc.py": f"{filler}class Cart:\n    def apply_discount(self, rate: float): ...\n"})
    return root


@pytest.mark.parametrize(
    "task", ["apply_discount rounds wrongly", "Fix the discount in misc.py", "Fix pkg\\m3\\misc.py: discounts"]
)
@pytest.mark.parametrize("budget", [600, 3000])
def test_the_relevant_symbol_is_found_within_the_budget(large, task, budget):
    text = summary(large, task, budget=budget)
    assert tokens.of_text(text) <= budget
    assert text.startswith("Project: Python; 401 files.")
    assert "pkg/ (401 files in all)" in text
    assert text.partition("what they define:\n")[2].startswith("pkg/m3/misc.py")
    assert "    def apply_discount(self, rate: float)" in text


def test_a_salesforce_project(root):
    apex = "public class AccountService {\r\n  public static void mergeDuplicates(List<Account> all) { x(); }\r\n}"
    make(root, {"sfdx-project.json": "{}", "force-app/AccountService.cls": apex.encode("utf-16"), "b.ipynb": "{}"})
    text = summary(root, "merge duplicate accounts")
    assert text.startswith("Project: Salesforce DX, Apex, notebooks; 3 files.")
    assert "    public static void mergeDuplicates(List<Account> all)\n" in text


def test_nothing_private_is_summarised(root, tmp_path):
    (tmp_path / "outside.py").write_text("def leaked_outside(): ...")
    (root / "link.py").symlink_to(tmp_path / "outside.py")
    key = "sk-" + "a1B2" * 8
    files = {".gitignore": "build/", "build/x.py": "def leaked(): ...", ".aws/x.py": "def leaked(): ..."}
    make(root, files | {"app.py": f'def call(key="{key}"): ...', "rows.csv": "leaked", "blob.py": b"\0\1leaked"})
    text = summary(root, "Fix leaked in app.py, link.py, x.py, blob.py and rows.csv")
    assert "def call" in text
    assert "leaked" not in text
    assert key not in text


def test_an_empty_project(root):
    assert summary(root, "¿?") == "Project: empty; 0 files."


@pytest.mark.parametrize(
    ("files", "changed", "command"),
    [
        ({"tests/test_a.py": ""}, "a.py", "python -B -m pytest -q -p no:cacheprovider"),
        ({"a.py": ""}, "a.py", ""),
        ({"test_a.py": "", "package.json": '\ufeff{"scripts": {"test": "jest"}}'}, "a.ts", "CI=true npm test"),
        ({"package.json": '{"scripts": {"test": "echo no test specified"}}'}, "a.js", ""),
        ({"package.json": "[broken"}, "a.js", ""),
        ({"package.json": '{"scripts": {"test": "jest"}}', "sfdx-project.json": "{}"}, "A.cls", ""),
        ({"go.mod": ""}, "config.yaml", "go test ./..."),
        ({"Makefile": "all:\r\ntest: all\r\n"}, "a.c", "make test"),
    ],
)
def test_the_test_command(user, root, files, changed, command):
    make(root, files)
    project = discover(Workspace(root), "", lambda: None)
    with user.session.work("look", {}, user) as context:
        assert command_for_tests(context, project.files, [changed]) == command
    with user.session.work("look", {"test_command": "tox"}, user) as context:
        assert command_for_tests(context, project.files, [changed]) == "tox"


def test_a_long_diff_is_cut_and_a_short_one_is_not(user):
    old = "".join(f"line {n}\n" for n in range(20))
    diffs = [text_diff("long.py", None, "x = 1\n" * 5000), text_diff("short.py", old, old.replace("line 9", "nine"))]
    with user.session.work("look", {}, user) as context:
        text, cut = compressed(diffs, 500, context)
    assert (cut, tokens.of_text(text) <= 500, "more lines not shown" in text) == (["long.py"], True, True)
    assert text.endswith("@@ -7,7 +7,7 @@\n line 8\n-line 9\n+nine\n line 10")
