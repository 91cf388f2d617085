import subprocess
import sys

import pytest

from codeloop_jupyter.report import Badge, Bar, Lines, Page, Report, Text, html_table, text_table

MARKUP = '<script>"\u202e'
SECRET = "Bearer abcdefghijklmnop0123456789"


def page_of(words):
    page = Page(words)
    page.add_line(words, "bad")
    page.add_line(Text(f"`{words}`", "prose"))
    cells = [words, Text(words, "code", tooltip=words, indent=1), Lines([Text(words, "strong")]), Badge(words)]
    for fold in ("never", "open", "closed"):
        page.add_table(words, [words] * 4, [cells], fold=fold)
    page.add_verbatim(words)
    page.add_picture("<svg/>", words)
    return page


def test_text_stays_text_in_every_part():
    page = page_of(MARKUP)
    assert "&lt;script&gt;&quot;⟨U+202E⟩" in page.html()
    assert "<script" not in page.html()
    assert "\u202e" not in page.html() + page.text()


def test_a_secret_is_redacted_in_every_part():
    page = page_of(SECRET)
    assert "[REDACTED]" in page.text()
    assert "abcdef" not in page.html() + page.text()


def test_a_secret_is_redacted_before_its_cell_is_cut():
    page = Page("Headers")
    page.add_table("", ["Value"], [[SECRET]], width=14)
    assert "abc" not in page.text()


def test_numbers_stand_to_the_right():
    rows = [("a", 1200, 0.25), ("longer", Bar(7, 9), "")]
    assert text_table(("Name", "Rows", "ms"), rows) == "Name     Rows   ms\na       1,200  0.2\nlonger      7"
    assert html_table(("Name", "Rows", "ms"), rows).count("text-align:right") == 6


def test_a_table_says_how_many_rows_it_leaves_out():
    page = Page("Title")
    page.add_table("Empty", ["n"], [])
    page.add_table("Long", ["n"], ([n] for n in range(5)), 2)
    assert page.text() == "Title\n\nLong\nn\n0\n1\n… and 3 more."
    assert "… and 3 more." in page.html()


@pytest.mark.parametrize(("count", "pixels"), [(0, 0), (1, 2), (500, 40), (999, 78), (1000, 80), (2000, 80)])
def test_a_bar_is_empty_or_full_only_where_its_share_is(count, pixels):
    assert f"height:8px;width:{pixels}px" in Bar(count, 1000).html()


def test_dollar_signs_are_kept_from_mathjax():
    assert "<span>$</span>5 or <span>$</span>6" in html_table(["Price"], [["$5 or $6"]])


def test_a_report_shows_its_page():
    class Count(Report):
        def page(self, values=True):
            return Page("3 rows")

        def to_dict(self):
            return {"rows": 3}

    assert repr(Count()) == "3 rows"
    assert ">3 rows</div>" in Count()._repr_html_()


def test_importing_loads_no_library():
    code = "import sys, codeloop_jupyter.report; print({'pandas', 'regex', 'pydantic', 'nh3'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
