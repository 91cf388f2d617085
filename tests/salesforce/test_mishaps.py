"""Writes and rollbacks where the data, the org or the connection is not as one would wish."""

import pytest

from codeloop_jupyter.errors import StoppedError
from codeloop_jupyter.salesforce import OrgError, saved_rows
from codeloop_jupyter.salesforce.cli import Cli
from codeloop_jupyter.salesforce.rows import Rows
from tests.support.org import install_classes, write_classes
from tests.support.org_schema import OrgFaultError
from tests.support.user import YES


def test_an_id_in_one_letter_case_backs_up_its_own_record(org, user, root):
    ours = org.add("Account", Id="0015g00000aBcDeAAK", Name="#N/A", Phone="1", Description="a\r\n\r\nb")
    twin = org.add("Account", Id="0015g00000abcdeAAA", Name="Twin")
    (root / "rows.csv").write_text(f"Id,Name,Phone,Description\n{ours.lower()},New, ,#N/A\n")
    assert user.will(YES).type("org update Account rows.csv").exit_status == 0
    assert ("Twin" not in str(user.questions[0].diffs), "backup lacks" not in user.screen) == (True, True)
    assert "#N/A clears Description in 1 row." in user.questions[0].warnings
    record = org.data["Account"][ours]
    assert (record["Name"], record["Phone"], record["Description"]) == ("New", "1", "")

    user.will(YES).type("org rollback")
    assert "1 cell held the text #N/A, which can be restored only as empty." in user.questions[1].warnings
    assert org.data["Account"][twin]["Name"] == "Twin"
    assert f'"{ours}","#N/A","a\r\n\r\nb"' in list(org.jobs.values())[1]["data"]


def test_a_row_that_the_backup_missed_is_told_of(org, user, monkeypatch):
    record = org.add("Account", Name="Archived")
    monkeypatch.setattr(saved_rows, "overwritten", lambda *_: Rows.of(["Id", "Name"], []))
    user.will(YES).tool("org_data", operation="update", sobject="Account", records=[{"Id": record, "Name": "B"}])
    assert "The backup lacks 1 written row" in user.screen


def test_rows_that_are_gone_already_do_not_fail_a_rollback(org, user):
    user.will(YES).tool("org_data", operation="insert", sobject="Account", records=[{"Name": "A"}, {"Name": "B"}])
    org.records("Account")[0]["IsDeleted"] = "true"
    done = user.will(YES).type("org rollback")
    assert done.data["summary"] == "uat (sandbox): o1 is rolled back. Deleted 1 Account row (1 gone already)"
    assert (done.exit_status, org.records("Account")) == (0, [])


def test_a_job_that_the_org_has_forgotten_is_rolled_back_from_the_backup(org, user, root, monkeypatch):
    record, ingest = org.add("Account", Name="Acme"), org._ingest
    (root / "rows.csv").write_text(f"Id,Name\n{record},New\n")

    def withhold_results(method, parts, body):
        if method == "GET" and parts[1:]:
            raise OrgFaultError("REQUEST_LIMIT_EXCEEDED", "TotalRequests Limit exceeded.")
        return ingest(method, parts, body)

    with monkeypatch.context() as patch, pytest.raises(OrgError, match=r"org resume 750\w+ .*TotalRequests"):  # noqa: PT012
        patch.setattr(org, "_ingest", withhold_results)
        user.will(YES).type("org update Account rows.csv")
    org.jobs.clear()
    assert user.will(YES).type("org rollback").exit_status == 0
    assert org.data["Account"][record]["Name"] == "Acme"


def test_so_is_a_stopped_deploy(org, user, classes, monkeypatch):
    install_classes(org, Invoice="class Invoice {}")
    write_classes(classes, Invoice="class Invoice { Integer a; }")
    before, org.hold = dict(org.metadata), True
    with monkeypatch.context() as patch, pytest.raises(StoppedError):  # noqa: PT012
        patch.setattr(user, "show", lambda event: getattr(event, "unit", "") == "components" and user.stop.set())
        user.will(YES).type("org deploy force-app")
    user.stop.clear()
    org.hold = False
    org.settle()
    org.deploys.clear()
    assert user.will(YES).type("org rollback").exit_status == 0
    assert ("may or may not have run" in user.questions[1].warnings[0], org.metadata) == (True, before)


def test_apex_whose_answer_is_lost_may_have_run(org, user, monkeypatch):
    answer = org.answer

    def hang_up(method, target, body):
        reply = answer(method, target, body)
        return (reply[0], {"Content-Length": 10**6}) if "/Soap/" in target else reply

    monkeypatch.setattr(org, "answer", hang_up)
    told = user.will(YES).tool("org_apex", code="insert new Account(Name = 'A');")
    assert ("may have started" in told["summary"], len(org.scripts)) == (True, 1)


def test_a_querys_own_words_are_not_taken_for_an_expired_login():
    said = "\nWHERE Subjct = 'Session expired'\n^\nERROR at Row:1:Column:27\nNo such column 'Subjct'"
    assert str(Cli("uat").failure("INVALID_FIELD", said)) == "INVALID_FIELD: No such column 'Subjct'"
