import os

import pytest

from codeloop_jupyter.agent.context.workspace_map import discover
from codeloop_jupyter.safety.workspace import Workspace


@pytest.fixture
def shop(root):
    files = {f"pkg/unit{n}.py": f"def handle_{n}():\n    pass\n" for n in range(80)}
    files["pkg/zeta/pricing.py"] = "from pkg.zeta.rounding import cents\n\n\ndef discount(x):\n    return cents(x)\n"
    files["pkg/zeta/rounding.py"] = "def cents(x):\n    return x\n"
    files["pkg/zeta/Ledger.cls"] = "public class Ledger {}"
    for path, text in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text)
    return root


def best(root, task):
    return [file.path for file in discover(Workspace(root), task, lambda: None).best]


def test_words_lead_to_a_file_and_its_imports(shop):
    assert best(shop, "Discounts are off")[:2] == ["pkg/zeta/pricing.py", "pkg/zeta/rounding.py"]


@pytest.mark.parametrize(
    ("frame", "path"),
    [
        ('File "/elsewhere/pkg/unit71.py", line 2, in f', "pkg/unit71.py"),
        ('File "C:\\work\\pkg\\unit71.py", line 2, in f', "pkg/unit71.py"),
        ("File ~/work/pkg/unit71.py:2, in f()", "pkg/unit71.py"),
        ("Class.Ledger.post: line 1, column 1", "pkg/zeta/Ledger.cls"),
    ],
)
def test_a_traceback_leads_to_its_file(shop, frame, path):
    assert best(shop, f"It crashes:\n{frame}")[0] == path


def test_the_cache_follows_the_files(shop):
    def settle():
        for path in (shop, *shop.rglob("*")):
            os.utime(path, (1, 1))
        best(shop, "")

    settle()
    (shop / "pkg/zeta/refund.py").touch()
    assert best(shop, "Refunds fail")[0] == "pkg/zeta/refund.py"
    (shop / ".gitignore").touch()
    settle()
    assert best(shop, "The voucher is refused")[0] != "pkg/unit55.py"
    (shop / "pkg/unit55.py").write_text("def redeem(voucher):\n    pass\n")
    assert best(shop, "The voucher is refused")[0] == "pkg/unit55.py"
    (shop / ".gitignore").write_text("unit55.py\n")
    assert "pkg/unit55.py" not in best(shop, "The voucher is refused")


def test_the_model_starts_with_the_map_and_it_holds_nothing_private(shop, user, model, pose_as, monkeypatch):
    monkeypatch.setenv("CODELOOP_SHARE_DATA", "false")
    pose_as("gateway.example")
    key = "sk-" + "a1B2" * 8
    (shop / "discounts.csv").write_text("name\nOkonkwo\n")
    (shop / "secrets.toml").write_text("discount = 1\n")
    (shop / "discount_api.py").write_text(f'def discount({"a" * 110}, key="{key}"): ...\n')
    model.script("FINAL: ok")
    user.run("Discounts are off")
    sent = str(model.requests[0]["messages"])
    assert "def discount(x)" in sent
    assert not any(private in sent for private in ("Okonkwo", "secrets.toml", key[:9]))


@pytest.mark.parametrize("flags", [("--approval", "manual"), ("--tools", "bash")])
def test_a_model_that_may_not_read_unasked_gets_no_map(shop, user, model, flags):
    model.script("FINAL: ok")
    user.run("Discounts are off", *flags)
    assert "pricing.py" not in str(model.requests[0])
