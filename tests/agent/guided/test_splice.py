import pytest

from codeloop_jupyter.agent.guided.passages import passages_in
from codeloop_jupyter.agent.guided.splice import spliced
from codeloop_jupyter.errors import RefusedError

CART = '''"""Carts."""

import os

RATE = 2


class Cart:
    @property
    def total(self):
        """In cents."""
        return 1

    def clear(self):
        return os.name
'''
APEX = "public class Pricing {\n    public Integer total() {\n        return 1;\n    }\n}\n"


def splice(code, name="Cart.total", path="cart.py", text=CART):
    (passage,) = (found for found in passages_in(path, text) if found.label == f"{name} in {path}")
    return spliced(text, passage, code)


@pytest.mark.parametrize(
    "code",
    [
        '@property\ndef total(self):\n    """In cents."""\n    return 2\n',
        "def total(self):\n    return 2\n",
        "    def total(self):\n        return 2\n",
        "class Cart:\n    def total(self):\n        return 2\n\n    def clear(self):\n        pass\n",
        "import sys\n\ndef total(self):\n    return 2\n\n# Example\nprint(total(None))\n",
    ],
)
def test_only_the_function_changes_however_it_is_written(code):
    assert splice(code) == CART.replace("return 1", "return 2")


def test_an_import_that_the_code_needs_goes_to_the_top():
    text = splice("import math\ndef total(self):\n    return math.e\n")
    assert text == CART.replace("return 1", "return math.e").replace("import os\n", "import os\nimport math\n")


def test_a_constant_and_an_apex_method():
    assert splice("RATE = 3\n", "RATE") == CART.replace("RATE = 2", "RATE = 3")
    fixed = APEX.replace("1", "2")
    for code in (fixed, "public Integer total() {\n    return 2;\n}\n"):
        assert splice(code, "Pricing.total", "Pricing.cls", APEX) == fixed


@pytest.mark.parametrize(
    ("code", "problem"),
    [
        ("def total(self):\n    return 1  # Fixed.\n", "same code"),
        ("def total(self)\n    return 2\n", "syntax error"),
        ("def total(self):\n    return math.e\n", "uses math without importing"),
        ("return 2\n", "does not define total"),
        ("def total(self):\n    # ... rest of the code unchanged\n    pass\n", "would replace real code"),
    ],
)
def test_code_that_cannot_be_used(code, problem):
    with pytest.raises(RefusedError, match=problem):
        splice(code)


def test_every_line_of_a_file_is_in_one_passage():
    text = CART + "\n\ndef long():\n" + "    x = 1\n" * 400
    lines = [line for passage in passages_in("cart.py", text) for line in passage.text.split("\n") if line]
    assert lines == [line for line in text.split("\n") if line]


def test_a_setter_is_not_taken_for_its_getter():
    text = CART + "\n    @total.setter\n    def total(self, cents):\n        self._total = cents + 1\n"
    both = text[text.index("class") :].replace("cents + 1", "cents")
    assert spliced(text, passages_in("cart.py", text)[-1], both) == text.replace("cents + 1", "cents")


def test_a_constant_on_the_same_line_is_not_lost():
    with pytest.raises(RefusedError, match="leaves out HIGH"):
        splice("LOW = 2\n", "LOW", text="LOW = 1; HIGH = 9\n")


def test_a_string_with_a_form_feed_stays_as_it_is():
    assert splice('def total(self):\n    return "a\fb"\n') == CART.replace("return 1", 'return "a\fb"')
