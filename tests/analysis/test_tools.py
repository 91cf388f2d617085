import json

import pytest

from tests.support.model_server import Turn

SECRET = "class Outside { static void marker() { while (true) insert x; } }"


def test_the_agent_gets_the_tools_and_guidance_in_a_salesforce_project(sample, user, model):
    model.script(Turn(calls=[("apex_review", {"paths": ["force-app/classes/RentalHandler.cls"]})]), "FINAL: One fault.")
    assert user.run("Review the handler")["status"] == "done"
    sent = json.dumps(model.requests[-1], ensure_ascii=False)
    assert "call apex_conventions" in sent
    assert "Pricing.total is called in the loop on line 3" in sent


def test_conventions(sample, user):
    content = user.tool("apex_conventions")["content"]
    assert "RentalTrigger.trigger: on Rental__c (before insert, before update), calls RentalHandler" in content
    assert "The test class of Foo is named: FooTest (2)." in content
    assert "Assertions: Assert.areEqual (1)." in content


def test_impact_and_log(sample, user):
    assert "Tests that reach it: PricingTest" in user.tool("apex_impact", names=["Pricing"])["content"]
    assert "List has no rows" in user.tool("apex_log", path="update.log")["content"]
    assert user.tool("apex_impact", names=["Nothing"])["status"] == "error"


def test_results_are_bounded(make, user):
    make({"A.cls": "class A { void a() { " + "try { } catch (E e) { }\n" * 5000 + "} }"})
    result = user.tool("apex_review")
    assert "5,000 findings" in result["summary"]
    assert result["content"].endswith("… and 4,960 more")


@pytest.mark.parametrize("path", ["../Outside.cls", "link/Outside.cls", "Linked.cls", ".sf/A.cls"])
def test_paths_outside_the_workspace_and_secrets_are_refused(root, make, user, path):
    make({"../Outside.cls": SECRET, ".sf/A.cls": SECRET})
    (root / "link").symlink_to(root.parent)
    (root / "Linked.cls").symlink_to(root.parent / "Outside.cls")
    calls = {"apex_review": {"paths": [path]}, "apex_log": {"path": path}, "apex_impact": {"names": [path]}}
    for name, arguments in (calls | {"apex_conventions": {"project": path}}).items():
        assert user.tool(name, **arguments)["status"] == "error"


@pytest.mark.parametrize("way", ["project above", "package outside", "linked package", "linked file", "linked sibling"])
def test_context_is_never_read_from_outside_the_workspace(root, make, user, way):
    make({"../far/Outside.cls": SECRET, "classes/A.cls": "class A { void a() { while (true) Outside.marker(); } }"})
    far = root.parent / "far"
    if way == "project above":
        make({"../sfdx-project.json": "{}"})
    elif way in ("package outside", "linked package"):
        (root / "link").symlink_to(far)
        packages = [{"path": "classes"}, {"path": "link" if "link" in way else "../far"}]
        make({"sfdx-project.json": json.dumps({"packageDirectories": packages})})
    elif way == "linked file":
        (root / "classes/Outside.cls").symlink_to(far / "Outside.cls")
    else:
        (root / "triggers").symlink_to(far)
    assert user.tool("apex_review", paths=["classes/A.cls"])["summary"] == "No findings in 1 file"
    assert "Nothing in the project" in user.tool("apex_impact", names=["Outside.marker"])["summary"]


def test_a_log_gives_no_values_to_a_remote_model_that_may_not_see_them(make, user, monkeypatch):
    events = (
        "CODE_UNIT_STARTED|[EXTERNAL]|01q|T on Lead trigger event AfterInsert for [00Q5g00000Ahmed]",
        "CODE_UNIT_STARTED|[EXTERNAL]|Validation:Lead:00Q5g00000Ahmed",
        "SOQL_EXECUTE_BEGIN|[1]|Aggregations:0|SELECT Id FROM Lead WHERE Name = 'Ahmed'",
        "CALLOUT_REQUEST|[1]|System.HttpRequest[Endpoint=callout:Crm/people/Ahmed, Method=GET]",
        "FLOW_ELEMENT_ERROR|Ahmed is a duplicate|FlowRecordCreate|Create",
        "EXCEPTION_THROWN|[1]|Ahmed: no type",
        "FATAL_ERROR|System.DmlException: Insert failed. first error: DUPLICATE_VALUE, Ahmed exists",
    )
    make({"a.log": "".join(f"10:00:00.0 ({number})|{event}\n" for number, event in enumerate(events))})
    assert "Ahmed" in user.tool("apex_log", path="a.log")["content"]
    monkeypatch.setattr("codeloop_jupyter.tools.base.ToolContext.shares_data", False)
    result = user.tool("apex_log", path="a.log")
    assert "Ahmed" not in str(result)
    assert "System.DmlException: DUPLICATE_VALUE" in result["content"]
