"""Files that the user orders: an org's and a migration's take the same road."""

import json
import re

import pytest

from codeloop_jupyter.errors import UsageError
from tests.support.org_schema import describe
from tests.support.user import tree

EXPORT = ("org", "export", "SELECT Name FROM Account", "--output")
MAP = ("migrate", "map", "rows.csv", "--describe", "Account.json", "--out")


@pytest.fixture(autouse=True)
def inputs(org, root):
    org.add("Account", Name="Acme")
    (root / "rows.csv").write_text("Name\nAcme\n")
    (root / "Account.json").write_text(json.dumps(describe("Account")))


@pytest.mark.parametrize(("command", "name"), [(EXPORT, "accounts.csv"), (MAP, "accounts.yaml")])
def test_a_file_outside_the_workspace_is_undone_by_the_command_that_is_shown(user, tmp_path, command, name):
    outside = tmp_path.resolve() / "client files"
    outside.mkdir()
    assert user.do(*command, outside / "new" / name).exit_status == 0
    assert "Name" in (outside / "new" / name).read_text()
    (entry,) = user.do("audit", "--workspace", outside).data["entries"]
    assert (entry["what"], entry["decision"]) == (f"new/{name}", "ordered")

    (undo,) = re.findall("outside the workspace. `codeloop (.+)` undoes it", user.screen)
    user.type(undo)
    assert tree(outside) == {}


@pytest.mark.parametrize("command", [EXPORT, MAP])
def test_a_file_is_not_taken_for_a_folder(org, user, root, command):
    before = tree(root)
    with pytest.raises(UsageError, match=r"rows\.csv is a file, and not a folder"):
        user.do(*command, "rows.csv/accounts.yaml")
    assert (tree(root), org.exports) == (before, {})
