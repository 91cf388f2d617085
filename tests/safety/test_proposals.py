from hypothesis import given
from hypothesis import strategies as st

from codeloop_jupyter.events import Answer
from codeloop_jupyter.safety.diffs import text_diff, without_hunks
from codeloop_jupyter.safety.markup import plain_html

LINES = st.lists(st.sampled_from("abcdefgh"), max_size=40).map(lambda lines: "".join(f"{line}\n" for line in lines))


@given(LINES, LINES)
def test_no_hunks_left_out_is_the_proposal_and_all_is_the_original(before, after):
    every = range(len(text_diff("", before, after).hunks))
    assert (without_hunks(before, after, ()), without_hunks(before, after, every)) == (after, before)


def test_an_edited_proposal_keeps_the_files_form_and_is_checked_and_logged(user, root):
    (root / "a.py").write_bytes("a = 'é'\r\n".encode("cp1252"))
    result = user.will(Answer(True, edited={"a.py": "a = ('è'\n"})).tool(
        "file_edit", path="a.py", search="a", replace="b"
    )
    assert (root / "a.py").read_bytes() == "a = ('è'\r\n".encode("cp1252")
    assert "+a = ('è'\nThis introduces a syntax error" in result["content"]
    assert user.do("audit").data["entries"][-1]["reason"] == "edited by the user"


def test_rich_output_runs_loads_and_covers_nothing():
    html = """<div class="cl-card" onclick="x()" style="position:fixed;color:red;background:url(http://a/b)">
    <style>*{}</style><script>x()</script><iframe src="http://a"></iframe><img src="http://a/b.png">
    <a href="data:text/html,x">a</a><button data-commandlinker-command="x">b</button><svg onload="x()"></svg>
    <img src="data:image/png;base64,AAAA"> https://me:hunter2@example.com</div>"""
    cleaned = plain_html(html)
    assert not [
        word for word in ("x()", "http://a", "class", "position", "text/html", "button", "hunter2") if word in cleaned
    ]
    assert 'style="color:red"' in cleaned
    assert 'src="data:image/png;base64,AAAA"' in cleaned
