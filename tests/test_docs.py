import re
from pathlib import Path

import pytest

from codeloop_jupyter.commands.table import COMMANDS, FLAGS
from codeloop_jupyter.settings import Settings

REPOSITORY = Path(__file__).parents[1]
PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").rglob("*.md"))]


def unmentioned(names, *pages):
    text = "".join(page.read_text("utf-8") for page in pages)
    return [name for name in names if not re.search(f"`{name}[` (]", text)]


def test_the_reference_is_complete(user):
    assert not unmentioned([*COMMANDS, *FLAGS], REPOSITORY / "docs/reference/commands.md")
    assert not unmentioned(Settings.model_fields, REPOSITORY / "docs/reference/settings.md")
    assert not unmentioned([tool["name"] for tool in user.do("tools").data["tools"]], *PAGES)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(REPOSITORY).as_posix())
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
    assert page.name == "README.md" or page.relative_to(REPOSITORY).as_posix() in PAGES[0].read_text("utf-8")
