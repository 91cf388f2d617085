import pytest

from tests.support.hybrid import block, plan, review, told
from tests.support.org import make_project, org, write_classes  # noqa: F401
from tests.support.user import AUTO, NO, YES

pytestmark = pytest.mark.timeout(900)  # Each call of the real CLI takes seconds.

CLASSES = "force-app/main/default/classes"
SOURCES = {
    "Totals": """public with sharing class Totals {
    public static void old(List<Account> accounts) {
        for (Account account : accounts) { update as user account; }
    }
    public static Integer count(List<Id> ids) {
        return 0;
    }
}
""",
    "TotalsTest": "@IsTest class TotalsTest { @IsTest static void counts() { Totals.count(null); } }",
    "OtherTest": "@IsTest class OtherTest { @IsTest static void other() { Assert.isTrue(true); } }",
}
IN_A_LOOP = "for (Id one : ids) { [SELECT Id FROM Contact WHERE AccountId = :one WITH USER_MODE]; }\nreturn 1;"


@pytest.fixture(autouse=True)
def project(root):
    write_classes(make_project(root), **SOURCES)


def change(user, model, body, *answers):
    step = {"path": f"{CLASSES}/Totals.cls", "instruction": "Count."}
    model.script(plan(step), block("        return 0;", body), review())
    done = user.will(YES, *answers).do("hybrid", *AUTO, "Make count work")
    return {check["name"]: check for check in done.data["checks"]}


def test_findings_and_test_failures_reach_the_review(user, model, org):  # noqa: F811
    org.failing_tests = {"TotalsTest.counts": "System.AssertException: Expected: 0, Actual: 1"}
    checks = change(user, model, IN_A_LOOP, YES)
    assert [(name, check["status"]) for name, check in checks.items()] == [
        ("Syntax", "passed"),
        ("Apex review", "failed"),
        ("Apex tests", "failed"),
    ]
    (deploy,) = org.deploys
    assert (deploy["checkOnly"], deploy["runTests"]) == (True, ["TotalsTest"])
    assert "Totals.cls:6" in told(model)
    assert "Expected: 0, Actual: 1" in told(model)
    assert "Tests: `org_deploy` failed (0 of 1 test passed)." in user.screen


def test_a_declined_deploy_sends_nothing(user, model, org):  # noqa: F811
    checks = change(user, model, "        return 1;", NO)
    assert (checks["Apex tests"]["status"], org.deploys) == ("not run", [])


def test_old_findings_fail_nothing_and_no_cli_is_no_error(user, model, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    checks = change(user, model, "        return 1;")
    assert (checks["Apex review"]["status"], checks["Apex tests"]["status"]) == ("passed", "not run")
    assert checks["Apex review"]["summary"].endswith("0 in the changed lines")
    assert "Totals.cls:3" in told(model)


def test_a_query_added_to_a_helper_is_found_in_its_callers_loop(user, model, root, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    caller = "public with sharing class Caller { void go(List<Id> ids) { for (Id i : ids) { Totals.count(ids); } } }"
    (root / CLASSES / "Caller.cls").write_text(caller)
    checks = change(user, model, "        return [SELECT Id FROM Contact WHERE Id IN :ids WITH USER_MODE].size();")
    assert checks["Apex review"]["status"] == "failed"
    assert "Caller.cls:1" in told(model)
