import pytest

from codeloop_jupyter.agent.hybrid.drafts import dropped_code
from codeloop_jupyter.agent.hybrid.router import Facts, route


@pytest.mark.parametrize(
    ("facts", "reason"),
    [
        (Facts("a.py", "Fix a typo", files_in_plan=4), "the plan changes 4 files, more than 3"),
        (Facts("a.py", "Fix a typo", "x = 1\n" * 201), "a large file: 201 lines"),
        (Facts("a.py", "Fix a typo", size="large"), "a large change"),
        (Facts("a.py", "Fix a typo", impact="production"), "production impact, says the planner"),
        (Facts("src/auth/views.py", "Fix a typo"), 'security impact: its path says "auth"'),
        (Facts("classes/LoginController.cls", "Fix a typo"), 'security impact: its path says "login"'),
        (Facts("a.py", "Rename checkPassword"), 'security impact: the step says "password"'),
        (Facts("a.py", "Read the API_KEY"), 'security impact: the step says "api key"'),
        (Facts("a.py", "Fix a typo", "import hmac\n"), 'security impact: the file says "hmac"'),
        (Facts("A.cls", "Fix a typo", "public without sharing class A {}"), "security impact"),
        (Facts("Sales.permissionset-meta.xml", "Add a field"), "security impact"),
        (Facts(".github/workflows/ci.yml", "Fix a typo"), "security impact: the file can run code later"),
        (Facts("config/prod.yaml", "Fix a typo"), 'production impact: its path says "prod"'),
        (Facts("Dockerfile", "Fix a typo"), "production impact"),
        (Facts("Account.trigger", "Fix a typo"), "production impact"),
        (Facts("a.sql", "ALTER TABLE orders"), "production impact"),
    ],
)
def test_what_goes_to_primary(facts, reason):
    model, given = route(facts)
    assert model == "primary"
    assert given.startswith(reason)


@pytest.mark.parametrize(
    "facts",
    [
        Facts("a.py", "Fix a typo", "x = 1\n" * 200, files_in_plan=3),
        Facts("authors.py", "Return the product of each author's tokens"),
        Facts("blog/index.py", "Log info about the catalog in use"),
        Facts("A.cls", "Fix a typo", "public with sharing class A {}"),
    ],
)
def test_what_goes_to_local(facts):
    assert route(facts) == ("local", "small and low-risk")
    assert route(facts, has_local=False) == ("primary", "there is no local model")


APEX = "public class A {\n  Integer count;\n  void keep() {}\n  void oldOne() {}\n}\n"
NO_METHOD = APEX.replace("  void oldOne() {}\n", "")


@pytest.mark.parametrize(
    ("path", "old", "new", "instruction", "loss"),
    [
        ("A.cls", APEX, NO_METHOD, "Add a method after oldOne", "it drops A.oldOne"),
        ("A.cls", APEX, NO_METHOD, "Remove keep", "it drops A.oldOne"),
        ("A.cls", APEX, NO_METHOD, "Remove oldOne from A", ""),
        ("A.cls", APEX, NO_METHOD, "Remove a blank line from A", "it drops A.oldOne"),
        ("A.cls", APEX, APEX.replace("oldOne", "newOne"), "Rename oldOne to newOne", ""),
        ("a.py", "class Old:\n    def m(self): ...\n", "class New:\n    def m(self): ...\n", "Rename Old", ""),
        ("a.js", "const f = () => 1;\nconst g = 2;\n", "const g = 3;\n", "Make g 3", "it drops f"),
        ("a.py", "a = 1\nb = 2\n", "b = 2\na = 1\n", "Put b first", ""),
        ("a.md", "One\nTwo\nThree\n", "One\nThree\n", "Fix the title", "it drops 1 line, from 'Two' on"),
        ("a.md", "".join(f"{n}\n" for n in range(20)), "0\nnew\n", "Fix the title", "it drops 19 lines, from '1' on"),
        ("a.md", "One\nTwo\n", "One\n2\n", "Use digits", ""),
        ("a.py", "def f():\n    g()\n", "def f():\n    pass\n", "Add a flag", "it drops 1 line, from 'g()' on"),
        ("a.py", "import os\nx = 1\n", "x = 1\ny = 2\n", "Rename y", "it drops 1 line, from 'import os' on"),
        ("a.py", "import math\n\nx = 1\ny = math.pi\n", "x = 1\ny = 3\n", "Replace math.pi with 3", ""),
    ],
)
def test_dropped_code(path, old, new, instruction, loss):
    assert dropped_code(path, old, new, instruction) == loss
