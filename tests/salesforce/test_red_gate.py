import io

import pytest

import codeloop_jupyter
from codeloop_jupyter.errors import RefusedError
from codeloop_jupyter.events import Answer
from codeloop_jupyter.operations.writer import OrgWriter
from codeloop_jupyter.salesforce.orgs import Org
from tests.support.org import set_aliases
from tests.support.user import AUTO, NO, YES

CODE = "System.debug('hello'); System.debug(UserInfo.getSessionId());"


def typed(name):
    return Answer(True, typed=name)


def test_production_needs_its_name_typed_in_every_mode(org, user):
    org.kind = "production"  # The CLI noted a sandbox at login.
    assert user.will(YES, typed("UAT?")).tool("org_apex", *AUTO, code=CODE)["status"] == "denied"
    assert org.scripts == []
    card, red = user.questions
    assert (card.title, card.can_remember) == ("Run anonymous Apex in uat (production)", False)
    assert card.literal == f"Org: {org.username}, production, id {org.id}\n{CODE}"
    assert (red.kind, red.must_type, red.warnings) == ("red", "uat", ("uat is a production org.",))

    told = user.will(YES, typed("uat")).tool("org_apex", *AUTO, code=CODE)
    assert (told["status"], org.scripts) == ("ok", [CODE])
    assert "DEBUG|hello" in told["content"]
    assert "DEBUG|[REDACTED]" in told["content"]
    assert [decision for _, decision in user.decisions()] == ["approved", "denied", "approved", "approved"]


@pytest.mark.parametrize(
    ("kind", "protected", "label", "why"),
    [
        ("silent", "", "unknown", "uat has not said that it is a sandbox"),
        ("scratch", "other, Client UAT", "scratch", "uat is listed in protected_orgs."),
    ],
)
def test_unknown_and_protected_orgs_get_the_red_gate(org, user, monkeypatch, kind, protected, label, why):
    org.kind = kind
    set_aliases(org, {"client uat": org.username})
    monkeypatch.setenv("CODELOOP_PROTECTED_ORGS", protected)
    assert user.will(YES, NO).tool("org_test")["status"] == "denied"
    assert user.questions[0].title.endswith(f"in uat ({label})")
    assert user.questions[1].warnings[0].startswith(why)
    assert org.test_runs == {}


@pytest.mark.parametrize("name", ["UAT", " a@b.c", "other@b.c", "00D5g0000000001", "https://x.my.salesforce.com/"])
def test_an_org_is_protected_under_any_of_its_names(name):
    org = Org(
        "a@b.c", "00D5g0000000001EAA", "https://x.my.salesforce.com", (), False, "", ("a@b.c", "other@b.c", "uat")
    )
    assert org.is_among([name])
    assert not org.is_among([f"{name}2", ""])


def test_an_alias_that_moves_while_the_card_is_open_redirects_nothing(org, production, user):
    def move(aliases):
        return lambda question: set_aliases(org, aliases) or YES

    # The default org is `uat`, so this moves both.
    assert user.will(move({"uat": production.username})).tool("org_apex", code=CODE)["status"] == "ok"
    assert (org.scripts, production.scripts) == ([CODE], [])

    # The CLI would take the pinned username itself for an alias.
    told = user.will(move({org.username: production.username})).tool("org_apex", code=CODE, org=org.username)
    assert "no longer leads to the org on the card" in told["summary"]
    assert (org.scripts, production.scripts) == ([CODE], [])


def test_a_model_cannot_leave_the_org_that_the_user_set(user):
    told = user.tool("org_query", "--target-org", "uat", soql="SELECT Id FROM Account", org="acme")
    assert "the user has set the org to uat" in told["summary"]


def test_nothing_is_written_where_nobody_can_answer_or_outside_an_action(org, user, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("y\n"))
    with pytest.raises(RefusedError, match="nobody can answer"):
        codeloop_jupyter.run_apex(CODE, approval="auto-all")
    with (
        user.session.work("", {}, user) as context,
        pytest.raises(RefusedError, match="only inside an approved action"),
    ):
        OrgWriter(context.gate).bulk("insert", "Account", b"Name\nAcme\n")
    assert (org.scripts, org.jobs) == ([], {})


def test_ask_mode_offers_only_the_reads(user):
    tools = {t["name"]: t for t in user.do("tools", "--mode", "ask", *AUTO).data["tools"] if t["group"] == "salesforce"}
    offered = sorted(name for name, tool in tools.items() if not tool["off"])
    assert offered == ["org_describe", "org_list", "org_logs", "org_query", "org_resume"]
    asking = sorted(name for name, tool in tools.items() if tool["asks"])
    assert asking == ["org_apex", "org_data", "org_delete", "org_deploy", "org_rollback", "org_test"]
