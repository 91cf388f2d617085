import zipfile

import pytest

from codeloop_jupyter.errors import RefusedError, StoppedError
from codeloop_jupyter.salesforce import projects
from codeloop_jupyter.salesforce.cli import Cli
from codeloop_jupyter.salesforce.package import Component, Package
from codeloop_jupyter.salesforce.snapshots import Snapshot, left_behind
from tests.support.org import install_classes, write_classes
from tests.support.user import YES

OLD = "class Invoice {\n  Integer tax = 1;\n}"
NEW = "class Invoice {\n  Integer tax = 2;\n  Integer a; // UNCOVERED\n  Integer b; // UNCOVERED\n}\n"
TEST = "@IsTest class InvoiceTest { @IsTest static void adds() {} @IsTest static void rounds() {} }"


def test_deploy_then_roll_back(org, user, root, classes):
    install_classes(org, Invoice=OLD)
    before = dict(org.metadata)
    write_classes(classes, Invoice=NEW, InvoiceTest=TEST)

    def edit_then_approve(question):
        write_classes(classes, Invoice="class Invoice { /* never shown */ }")
        return YES

    done = user.will(edit_then_approve).type("org deploy --tests InvoiceTest .")
    (card,) = user.questions
    assert card.title == "Deploy 2 components in uat (sandbox)"
    assert card.literal.endswith("replace ApexClass:Invoice\ncreate ApexClass:InvoiceTest\nTests: InvoiceTest")
    assert [(diff.path, diff.change) for diff in card.diffs][:2] == [
        ("classes/Invoice.cls", "modify"),
        ("classes/InvoiceTest.cls", "create"),
    ]
    assert org.metadata["classes/Invoice.cls"] == NEW.encode()
    assert done.data["summary"] == "uat (sandbox): Deployed 2 components, 2 of 2 tests passed"
    assert done.data["coverage"] == [{"name": "Invoice", "percent": 33, "lines": 3, "not_covered": "3-4"}]
    assert (done.exit_status, done.data["change"]) == (0, "o1")

    user.type("org backup o1")
    assert zipfile.ZipFile(root / "o1.zip").read("classes/Invoice.cls") == OLD.encode()

    install_classes(org, Invoice="class Invoice { /* a hotfix */ }")
    assert user.will(YES).type("org rollback").exit_status == 0
    card = user.questions[1]
    assert "DELETE ApexClass:InvoiceTest" in card.literal
    assert card.warnings == ("classes/Invoice.cls has changed in the org since o1. That change is overwritten.",)
    assert org.metadata == before
    assert user.do("audit", "--tool", "org_rollback").data["entries"][0]["risk"] == "destructive"
    assert [row["state"] for row in user.type("org changes").data["changes"]] == ["applied", "rolled back by o2"]
    with pytest.raises(RefusedError, match="o2 has rolled o1 back already"):
        user.type("org rollback o1")


def test_a_check_runs_the_changed_code_and_saves_nothing(org, user, classes):
    (odd := classes.parent.parent / "a, b/classes").mkdir(parents=True)
    write_classes(odd, Invoice=NEW, InvoiceTest=TEST)
    org.failing_tests = {"InvoiceTest.rounds": "System.AssertException: Expected 3, was 2"}
    told = user.will(YES).tool("org_deploy", paths=["force-app/main/a, b"], check_only=True, tests=["InvoiceTest"])
    assert (told["status"], told["summary"]) == ("error", "uat (sandbox): The validation failed, 1 of 2 tests passed")
    assert "Expected 3, was 2 | Class.InvoiceTest.rounds: line 4" in told["content"]
    assert (org.deploys[0]["checkOnly"], org.metadata) == (True, {})


def test_a_failed_deploy_names_the_line_and_leaves_nothing_to_roll_back(org, user, classes):
    write_classes(classes, Invoice="class Invoice {\n SYNTAX_ERROR }", Locked="class Locked {}")
    org.withheld = {"Locked": "Unable to retrieve file for Locked"}
    done = user.will(YES).type("org deploy force-app")
    assert user.questions[0].warnings == ("Not in the backup: Unable to retrieve file for Locked",)
    problem = {"component": "ApexClass:Invoice", "line": 2, "problem": "Unexpected token 'SYNTAX_ERROR'."}
    assert (done.exit_status, done.data["problems"], done.data["change"]) == (1, [problem], None)
    assert user.type("org changes").data["changes"] == []


def test_a_change_in_the_org_after_the_preview_stops_the_deploy(org, user, classes):
    write_classes(classes, Invoice=NEW)
    with pytest.raises(RefusedError, match="changed in the org after the preview"):
        user.will(lambda question: install_classes(org, Invoice=OLD) or YES).type("org deploy force-app")
    assert org.deploys == []


def test_stop_gives_the_job_id_and_the_job_can_be_cancelled(org, user, classes, monkeypatch):
    write_classes(classes, Invoice=NEW)
    org.hold, show = True, user.show
    monkeypatch.setattr(user, "show", lambda e: (show(e), getattr(e, "unit", "") == "components" and user.stop.set()))
    with pytest.raises(StoppedError):
        user.will(YES).type("org deploy force-app")
    job = org.deploys[0]["id"]
    assert f"`codeloop org resume {job} --target-org {org.username}`" in user.screen
    monkeypatch.setattr(user, "show", show)
    user.stop.clear()
    done = user.will(YES).type(f"org cancel {job}")
    assert (done.exit_status, done.data["state"]) == (0, "Canceled")
    assert user.type("org changes").data["changes"] == []


def test_a_link_out_of_the_workspace_is_not_deployed_for_a_model(user, classes, tmp_path):
    (tmp_path / "private.txt").write_text("private")
    write_classes(classes, Invoice=NEW)
    (classes / "Invoice.cls-meta.xml").unlink()
    (classes / "Invoice.cls-meta.xml").symlink_to(tmp_path / "private.txt")
    told = user.tool("org_deploy", paths=["force-app/main/default/classes/Invoice.cls"])
    assert "leads outside the workspace" in told["summary"]


def test_a_package_holds_only_the_named_fields_and_lists_each(org, root, classes):
    (fields := classes.parent / "objects/Account/fields").mkdir(parents=True)
    for name in ("Sent__c", "Other__c"):
        (fields / f"{name}.field-meta.xml").write_text(f"<CustomField><fullName>{name}</fullName></CustomField>")
    package = projects.pack(Cli(), [fields / "Sent__c.field-meta.xml"])
    assert package.components == (Component("CustomField", "Account.Sent__c"),)
    assert b"Other__c" not in package.files["objects/Account.object"]
    (fields.parent / "Account.object-meta.xml").write_text(
        "<CustomObject xmlns='http://soap.sforce.com/2006/04/metadata'><label>A</label></CustomObject>"
    )
    names = sorted(map(str, projects.pack(Cli(), [root]).components))
    assert names == ["CustomField:Account.Other__c", "CustomField:Account.Sent__c", "CustomObject:Account"]


def test_a_rollback_deletes_only_what_the_org_lets_it():
    names = ["CustomObject:Car__c", "CustomField:Car__c.Seats__c", "Layout:Car__c-Main", "Flow:Sell", "ApexClass:Car"]
    names += ["Workflow:Case", "WorkflowRule:Case.Late"]
    parts = tuple(Component(*name.split(":")) for name in names)
    undo = Snapshot(Package({}, (), "64.0"), parts, ()).undoing(Package({}, parts, "64.0"))
    assert list(map(str, undo.deletions)) == ["CustomObject:Car__c", "ApexClass:Car", "WorkflowRule:Case.Late"]
    assert left_behind(Package({}, parts, "64.0"), undo) == [Component("Flow", "Sell")]


def test_a_test_run_has_failures_and_coverage(org, user):
    install_classes(org, Invoice=NEW, InvoiceTest=TEST)
    org.failing_tests = {"InvoiceTest.rounds": "System.AssertException: Expected 3"}
    done = user.will(YES).type("org test")
    assert done.exit_status == 1
    assert done.data["summary"] == "uat (sandbox): 1 of 2 tests passed, covering 33% (org-wide 33%)"
    assert [(row["test"], row["exception"]) for row in done.data["test_failures"]] == [
        ("InvoiceTest.rounds", "System.AssertException")
    ]
    assert done.data["coverage"][0]["not_covered"] == "3-4"
    assert user.will(YES).tool("org_test", tests=["InvoiceTest.adds"])["status"] == "ok"


def test_anonymous_apex_that_fails(org, user, root):
    (root / "bad.apex").write_bytes("// é\r\nSYNTAX_ERROR".encode("utf-16"))
    assert "It did not compile, so nothing ran. Line 2" in user.will(YES).type("org apex bad.apex").data["summary"]
    assert org.scripts == ["// é\nSYNTAX_ERROR"]
    told = user.will(YES).tool("org_apex", code="throw new CalloutException('Session expired there');")
    assert (told["status"], told["summary"]) == ("error", "uat (sandbox): The Apex threw System.CalloutException")
    assert "Session expired there" in told["content"]
