import ast
import json
import subprocess
import sys
from pathlib import Path

import pytest

import codeloop_jupyter
from codeloop_jupyter import analysis, salesforce
from codeloop_jupyter.commands import execute
from codeloop_jupyter.errors import CodeLoopError, UsageError
from codeloop_jupyter.salesforce import cli
from codeloop_jupyter.salesforce.cli import diagnose
from codeloop_jupyter.salesforce.report import Table
from tests.support.org import install_classes, write_classes
from tests.support.user import NO, YES, tree

LOG = "07L5g0000000001EAA"


def test_the_public_names():
    names = ["OrgError", "Report", "describe", "export", "get_log", "list_logs", "list_orgs", "query", "show_org"]
    assert salesforce.__all__ == names
    writes = ["delete", "deploy", "insert", "retrieve", "rollback", "run_apex", "run_tests", "update", "upsert"]
    assert all(getattr(codeloop_jupyter, name).__module__ == "codeloop_jupyter.api.orgs" for name in writes)


def test_no_private_name_of_the_library_is_imported_from_outside():
    package = Path(codeloop_jupyter.__file__).parent
    assert [file.name for file in package.glob("salesforce/_*.py")] == ["__init__.py"]
    imports = [
        (file.name, alias.name)
        for file in package.rglob("*.py")
        if "salesforce" in (source := file.read_text(encoding="utf-8"))
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.ImportFrom) and "salesforce" in (node.module or "").split(".")
        for alias in node.names
    ]
    assert ("writer.py", "Cli") in imports
    assert [(file, name) for file, name in imports if name.startswith("_")] == []


def test_commands_and_tools_load_without_the_library():
    code = "import sys, codeloop_jupyter.commands; sys.exit('codeloop_jupyter.salesforce' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_query_becomes_a_data_frame(org, root, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")  # As in a kernel.
    monkeypatch.setenv("FRESH_SF", "1")  # The CLI reads that as it starts.
    org.add("Contact", LastName="Alone")
    org.add("Contact", LastName="Ünal", AccountId=org.add("Account", Name="Acme", NumberOfEmployees="7"))
    frame = salesforce.query(
        "[select account.name, LastName, Account.NumberOfEmployees, ReportsTo.Email from Contact];"
    )
    assert list(frame.columns) == ["Account.Name", "LastName", "Account.NumberOfEmployees", "ReportsTo.Email"]
    assert frame.iloc[1, :3].tolist() == ["Acme", "Ünal", 7]
    assert frame.iloc[0].isna().tolist() == [True, False, True, True]
    assert list(salesforce.query("SELECT Id, Name FROM Account WHERE Name = 'None'").columns) == ["Id", "Name"]
    assert salesforce.query("SELECT COUNT() FROM Contact")["count"].tolist() == [2]


def test_a_cut_result_is_an_error_and_an_export_has_every_row(org, user, root, monkeypatch):
    names = ["007", "NA", 'two\nlines, "quoted"', *(f"n{number}" for number in range(4100))]
    for name in names:
        org.add("Account", Name=name)
    monkeypatch.setitem(cli._ENVIRONMENT, "SF_ORG_MAX_QUERY_LIMIT", "2500")
    with pytest.raises(salesforce.OrgError, match="matches 4,103 rows"):
        salesforce.query("SELECT Name FROM Account")
    assert salesforce.export("SELECT Name, Phone FROM Account")["Name"].tolist() == names

    done = user.type('org export "SELECT Name FROM Account LIMIT 2" --output out/accounts.csv')
    assert (done.exit_status, (root / "out/accounts.csv").read_text()) == (0, '"Name"\n"007"\n"NA"\n')
    user.do("revert")
    assert not (root / "out").exists()


def test_describe(org, user):
    assert user.do("org", "describe", "account").data == org.describe("Account")
    assert "required" in next(line for line in user.screen.split("\n") if line.startswith("Name "))
    content = user.tool("org_describe", sobject="Account", match="tier")["content"]
    assert "Tier__c | Tier | picklist | restricted | Gold, Silver, Bronze" in content
    assert "Website" not in content


def test_each_failure_has_its_own_message(org, user, monkeypatch):
    def message(*argv):
        with pytest.raises(CodeLoopError) as caught:
            user.do("org", *argv)
        assert caught.value.exit_status == 2
        return str(caught.value)

    assert message("query", "SELECT Nope FROM Account") == "INVALID_FIELD: No such column 'Nope' on entity 'Account'."
    assert "no object named Nope" in message("describe", "Nope")
    assert "no login named nope" in message("logs", "--target-org", "nope")
    org.expired = True
    assert "has expired. Log in again" in message("query", "SELECT Id FROM Account")
    assert "has expired. Log in again" in message("test")
    for name in (".sf/config.json", ".sfdx/sfdx-config.json"):
        (org.home / name).write_text("{}")
    assert "No org is chosen" in message("logs")
    assert diagnose()[1].startswith("@salesforce/cli/2.")
    monkeypatch.setenv("PATH", "")
    assert "is not on PATH" in message("logs")
    assert not diagnose()[0]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("org describe", "Write it as: `codeloop org describe OBJECT`"),
        ('org describe "Account --json"', "is not an object's API name"),
        ('org query "DELETE FROM Account"', "starts with SELECT"),
        ("org query SELECT Id FROM Account WHERE Name = 'true'", "in double quotes"),
        ("org query missing.soql", "There is no file missing.soql"),
        ("org insert Account rows.csv --check-only", "takes no --check-only"),
        ("org upsert Account rows.csv", "--external-id FIELD"),
        ("org deploy .", "is in no Salesforce project"),
        ("org deploy . --test-level Some", "The test level cannot be"),
        ("org test A;B", "is not a test's name"),
        ("org resume 750/../x", "is not the id of a deploy"),
        ("org logs --target-org=--json", "is not an org's alias"),
        ("org rollback", "no org change left to roll back"),
        ("org rollback r1", "is not an org change"),
    ],
)
def test_bad_input_is_refused_before_the_cli_runs(user, monkeypatch, line, message):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(UsageError) as caught:
        user.type(line)
    assert message in str(caught.value)


def test_no_token_reaches_a_screen_a_file_or_a_model(org, user, root, monkeypatch):
    monkeypatch.setenv("SF_TEMP_SHOW_SECRETS", "true")
    monkeypatch.setenv("CODELOOP_PROTECTED_ORGS", "UAT")
    org.logs = {LOG: f"10:00:00.1 (1)|USER_DEBUG|[1]|DEBUG|{org.token}\n"}
    listed = user.do("orgs").data
    assert [(row["alias"], row["target"], row["protected"]) for row in listed["orgs"]] == [("uat", True, True)]
    assert user.do("org", "logs").data["logs"][0]["id"] == LOG
    told = user.tool("org_logs", id="last")
    user.do("org", "log", LOG, "--output", "debug.log")
    assert (root / "debug.log").read_text().endswith("|DEBUG|[REDACTED]\n")
    assert "USER_DEBUG" in told["content"]
    assert "simulated1" not in json.dumps([listed, told]) + user.screen


def test_a_log_that_the_cli_printed_as_json_is_read(org, root):
    org.logs = {LOG: "10:00:00.0 (0)|EXECUTION_STARTED\n10:00:00.0 (3000000)|EXECUTION_FINISHED\n"}
    (root / "good.apex").write_text("System.debug('a');")
    (root / "bad.apex").write_text("throw new DmlException('a');")
    durations = []
    for words in (f"get log --log-id {LOG}", "run --file good.apex", "run --file bad.apex"):
        printed = subprocess.run(["sf", "apex", *words.split(), "--json"], cwd=root, capture_output=True).stdout
        (root / "log.json").write_bytes(printed)
        durations.append(analysis.log(root / "log.json").duration_ms)
    assert durations == pytest.approx([3, 0.002, 0.002], abs=0.003)


def test_a_report_shows_values_as_text(org, root):
    org.logs = {LOG: "<img src=x onerror=alert(1)>\u202e"}
    html = salesforce.get_log()._repr_html_()
    assert "&lt;img src=x onerror=alert(1)&gt;⟨U+202E⟩" in html


def test_retrieve_is_a_journalled_write(org, user, root, classes):
    install_classes(org, Invoice="class Invoice { Integer b; }", Same="class Same {}", Fresh="class Fresh {}")
    write_classes(classes, Invoice="class Invoice { Integer a; }\n", Same="class Same {}\n")
    before = tree(root)

    told = user.will(NO).tool("org_retrieve", components=["ApexClass:Invoice"])
    assert (told["status"], tree(root)) == ("error", before)
    assert "+class Invoice { Integer b; }" in user.questions[0].diffs[0].hunks[0]

    done = user.type("org retrieve ApexClass:Invoice ApexClass:Same ApexClass:Fresh ApexClass:Gone")
    assert done.exit_status == 1
    assert "named 'Gone' cannot be found" in done.data["problems"][0]["problem"]
    written = [row["path"].rpartition("/")[2] for row in done.data["files"]]
    assert written == ["Fresh.cls", "Fresh.cls-meta.xml", "Invoice.cls"]
    assert (classes / "Invoice.cls").read_text() == "class Invoice { Integer b; }"
    user.do("revert")
    assert tree(root) == before

    assert user.will(YES).tool("org_retrieve", paths=["force-app/main/default/classes/Invoice.cls"])["status"] == "ok"
    assert (classes / "Invoice.cls").read_text() == "class Invoice { Integer b; }"


def test_a_report_is_one_page_that_can_leave_out_values():
    failures = Table(("test", "passed", "message"), [("adds", False, "Expected <b>Secret</b>")] * 60, ("message",))
    report = salesforce.Report("1 of 61 passed", False, tables={"test_failures": failures}, text="DEBUG|Secret")
    assert repr(report).startswith("✗ 1 of 61 passed\n\nTest failures\ntest  passed  message\nadds  false   Expected")
    assert repr(report).endswith("… and 10 more.\nDEBUG|Secret")
    assert "Expected &lt;b&gt;Secret" in report._repr_html_()
    assert "adds  false" in report.page(values=False).text()
    assert "Secret" not in report.page(values=False).html()
    assert len(report.to_dict()["test_failures"]) == 60


def test_a_magic_assigns_what_the_python_function_returns(org, user):
    org.add("Account", Name="Acme")
    variables = {}
    execute(["org", "query", "SELECT Name FROM Account", "-o", "rows"], user.session, user, variables)
    execute(["org", "describe", "Account", "-o", "account"], user.session, user, variables)
    assert variables["rows"].equals(salesforce.query("SELECT Name FROM Account"))
    assert variables["account"].raw == org.describe("Account")
