import pytest

from codeloop_jupyter.providers.embedded import server
from tests.support.hybrid import plan, review
from tests.support.real_models import gguf_path
from tests.support.user import YES

pytestmark = [pytest.mark.real_model, pytest.mark.timeout(900)]


def test_a_real_small_model_writes_a_step(user, root, model):
    (root / "calc.py").write_text("def add(a, b):\n    return a - b\n")
    model.script(plan({"path": "calc.py", "instruction": "In add, return a + b instead of a - b."}), review())
    try:
        done = user.will(YES, YES).do("hybrid", "--local", f"embedded:{gguf_path()}", "Fix add")
    finally:
        server.unload()
    assert (done.exit_status, done.data["steps"][0]["written_by"]) == (0, "local")
    assert "return a + b" in (root / "calc.py").read_text()
