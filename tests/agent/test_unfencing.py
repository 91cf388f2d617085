import pytest

from codeloop_jupyter.agent.single_shot.fences import file_in
from codeloop_jupyter.errors import RefusedError

README = "# Tool\n\n```sh\nls\n```\n\nMore.\n"


@pytest.mark.parametrize(
    "reply",
    [
        README,
        f"```\n{README}```",
        f"Here you go:\n```\n{README}```",
        f"Here you go:\n```Markdown\n{README}```\nAnything else?",
        f"````md\n{README}````".replace("\n", "\r\n"),
        f"```md\nREADME.md\n{README}```",
    ],
)
def test_markdown_keeps_its_own_fences(reply):
    assert file_in(reply, "docs/README.md", "") == README


@pytest.mark.parametrize(
    ("path", "reply"),
    [
        ("README.md", f"```markdown\n{README}"),
        ("README.md", f"```markdown\n{README}```\nView it with:\n```sh\nless README.md\n```"),
        ("README.md", "I would add this:\n```sh\nls\n```"),
        ("README.md", "I cannot do that."),
        ("prompt.txt", f"```text\n{README}```"),
    ],
)
def test_a_file_whose_end_is_unclear_is_refused(path, reply):
    with pytest.raises(RefusedError):
        file_in(reply, path, "")


def test_a_caption_is_no_part_of_the_file_and_only_a_new_file_may_be_empty():
    assert file_in("```python\ncalc.py\nx = 1\n```", "src/calc.py", "x = 0\n") == "x = 1\n"
    assert file_in("```python\n```", "pkg/__init__.py", "") == ""
    with pytest.raises(RefusedError):
        file_in("```python\n```", "pkg/__init__.py", "x = 0\n")
