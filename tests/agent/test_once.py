from codeloop_jupyter.events import NOBODY_CAN_ANSWER
from tests.support.model_server import Turn
from tests.support.user import YES, User

WRITE = Turn(calls=[("file_write", {"path": "a.txt", "content": "a"})])


def test_only_a_finished_run_of_the_same_task_is_replayed(user, model):
    model.script(WRITE, "FINAL: Nobody said yes.", WRITE, "FINAL: Written.", "FINAL: Another.")
    user.will(NOBODY_CAN_ANSWER).type("--once write a")
    user.will(YES).type("--once write a")
    after_restart = User()
    assert after_restart.type("--once write a").data["replayed"]
    assert "Written." in after_restart.screen
    assert len(model.requests) == 4
    assert after_restart.type("--once write b").data["report"] == "Another."
