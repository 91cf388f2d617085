import re
from pathlib import Path

import pytest

from docs import generate

REPOSITORY = Path(__file__).parents[1]
PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").rglob("*.md"))]


@pytest.mark.parametrize("name", generate.PAGES)
def test_the_reference_says_what_the_code_does(name):
    stored = (generate.REFERENCE / name).read_text("utf-8")
    assert stored == generate.fresh(name), f"docs/reference/{name} is stale. Run: python -m docs.generate"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(REPOSITORY).as_posix())
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
    for picture in re.findall(r'src(?:set)?="([^"]+)"', page.read_text("utf-8")):
        assert (page.parent / picture).exists(), picture
    assert page.name == "README.md" or page.relative_to(REPOSITORY).as_posix() in PAGES[0].read_text("utf-8")
