"""What real projects hold: bundles, triggers, fields, labels and flows, in two package folders."""

import json

import pytest

from tests.support.org_shared import document
from tests.support.user import YES, tree


def field(name, label):
    return f"    <fields><fullName>{name}</fullName><label>{label}</label></fields>\n"


def label(name, value):
    return f"    <labels><fullName>{name}</fullName><value>{value}</value></labels>\n"


def source_field(name, label):
    return document("CustomField", f"<fullName>{name}</fullName><label>{label}</label>")


def car(*fields, name="Car"):
    return document("CustomObject", *fields, f"    <label>{name}</label>\n")


BUNDLE_META = document("LightningComponentBundle")
IN_THE_ORG = {
    "objects/Account.object": document("CustomObject", field("Old__c", "Old")),
    "objects/Car__c.object": car(field("Seats__c", "Seats"), field("Theirs__c", "Theirs")),
    "labels/CustomLabels.labels": document("CustomLabels", label("Hello", "Hi"), label("Theirs", "Größe")),
    "lwc/card/card.js": b"// old",
    "lwc/card/card.css": b"p {}",
    "lwc/card/card.js-meta.xml": BUNDLE_META,
}
IN_THE_PROJECT = {
    "base/objects/Account/fields/New__c.field-meta.xml": source_field("New__c", "New"),
    "base/objects/Car__c/Car__c.object-meta.xml": car(name="Vehicle"),
    "base/objects/Car__c/fields/Seats__c.field-meta.xml": source_field("Seats__c", "Places"),
    "base/labels/CustomLabels.labels-meta.xml": document("CustomLabels", label("Hello", "Hello")),
    "base/lwc/card/card.js": b"// new",
    "base/lwc/card/card.html": b"<template></template>",
    "base/lwc/card/card.js-meta.xml": BUNDLE_META,
    "sales/objects/Car__c/fields/Doors__c.field-meta.xml": source_field("Doors__c", "Doors"),
    "sales/objects/Van__c/Van__c.object-meta.xml": car(name="Van"),
    "sales/objects/Van__c/fields/Load__c.field-meta.xml": source_field("Load__c", "Load"),
    "sales/labels/CustomLabels.labels-meta.xml": document("CustomLabels", label("Bye", "Bye")),
    "sales/triggers/Cars.trigger": b"trigger Cars on Car__c (before insert) {}",
    "sales/triggers/Cars.trigger-meta.xml": document("ApexTrigger"),
    "sales/flows/Sell.flow-meta.xml": document("Flow", "<status>Active</status>"),
}


@pytest.fixture
def project(org, root):
    org.metadata = dict(IN_THE_ORG)
    folders = [{"path": "base", "default": True}, {"path": "sales"}]
    (root / "sfdx-project.json").write_text(json.dumps({"packageDirectories": folders, "sourceApiVersion": "64.0"}))
    for path, data in IN_THE_PROJECT.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(data)


def test_a_rollback_touches_only_what_was_deployed(org, user, project):
    def edit_in_the_org(path, old, new):
        assert old in org.metadata[path]
        org.metadata[path] = org.metadata[path].replace(old, new)

    def a_colleague_edits_another_field(question):
        edit_in_the_org("objects/Car__c.object", b"<label>Theirs", b"<label>Edited")
        return YES

    assert user.will(a_colleague_edits_another_field).type("org deploy .").exit_status == 0
    assert "Theirs" not in str(user.questions[0].diffs)
    listed = set(user.questions[0].literal.split("\n"))
    assert {"create CustomField:Account.New__c", "merge into CustomObject:Car__c"} <= listed
    edit_in_the_org("labels/CustomLabels.labels", "Größe".encode(), b"Edited")
    edit_in_the_org("objects/Car__c.object", b"Places", b"Chairs")
    deployed = dict(org.metadata)

    done = user.will(YES).type("org rollback")
    assert done.data["problems"] == []
    assert org.metadata == IN_THE_ORG | {
        "objects/Car__c.object": car(field("Seats__c", "Seats"), field("Theirs__c", "Edited")),
        "labels/CustomLabels.labels": document("CustomLabels", label("Hello", "Hi"), label("Theirs", "Edited")),
        "flows/Sell.flow": deployed["flows/Sell.flow"],
    }
    card, stays = user.questions[1], "This does not undo Flow:Sell. See to that in Setup."
    assert [text.split()[0] for text in card.warnings if "since" in text] == ["objects/Car__c.object"]
    assert (stays in card.warnings, stays in done.data["notes"]) == (True, True)
    assert {diff.path: diff.change for diff in card.diffs}["objects/Account.object"] == "modify"

    assert user.will(YES).type("org rollback o2").exit_status == 0
    assert org.metadata == deployed


def test_a_retrieve_changes_each_part_in_its_own_folder(org, user, root, project):
    org.metadata["labels/CustomLabels.labels"] = document("CustomLabels", label("Bye", "Ciao"), label("Hello", "Hi"))
    before = tree(root)
    done = user.type("org retrieve CustomField:Car__c.Seats__c CustomLabel:Bye LightningComponentBundle:card")
    assert [row["path"] for row in done.data["files"]] == [
        "base/lwc/card/card.css",
        "base/lwc/card/card.js",
        "base/objects/Car__c/fields/Seats__c.field-meta.xml",
        "sales/labels/CustomLabels.labels-meta.xml",
    ]
    assert "Ciao" in (root / "sales/labels/CustomLabels.labels-meta.xml").read_text()
    assert done.data["problems"] == [
        {"problem": "The org no longer has base/lwc/card/card.html. It was left in place."}
    ]
    user.do("revert")
    assert tree(root) == before


def test_two_versions_of_one_file_are_named_on_the_card(org, user, root, project):
    for path, data in {
        "base/triggers/old/Cars.trigger": b"trigger Cars on Car__c (after insert) {}",
        "base/triggers/old/Cars.trigger-meta.xml": document("ApexTrigger"),
        "sales/objects/Car__c/fields/Seats__c.field-meta.xml": source_field("Seats__c", "Chairs"),
        "sales/objects/Van__c/fields/Seats__c.field-meta.xml": source_field("Seats__c", "Of another object"),
        "base/flows/Sell.flow-meta.xml": IN_THE_PROJECT["sales/flows/Sell.flow-meta.xml"],
    }.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(data)
    user.will(YES).type("org validate .")
    seats = "objects/Car__c/fields/Seats__c.field-meta.xml"
    assert user.questions[0].warnings == (
        f"base/{seats} and sales/{seats} differ, and only one is sent.",
        "base/triggers/old/Cars.trigger and sales/triggers/Cars.trigger differ, and only one is sent.",
    )
    sent = org.deploys[0]["files"]
    assert (sent["objects/Car__c.object"].count(b"Seats__c"), sent["triggers/Cars.trigger"].count(b"Cars")) == (1, 1)


def test_a_rollback_leaves_other_workflow_and_sharing_rules(org, user, root, project):
    kinds = (("workflows/Car__c.workflow", "Workflow", "rules"),)
    kinds += (("sharingRules/Car__c.sharingRules", "SharingRules", "sharingCriteriaRules"),)

    def files(**rules):
        part = "    <{0}><fullName>{1}</fullName><description>{2}</description></{0}>\n"
        return {path: document(kind, *(part.format(tag, *r) for r in rules.items())) for path, kind, tag in kinds}

    org.metadata = files(Ours="old", Theirs="old")
    for path, data in files(Added="new", Ours="new").items():
        (root / "base" / path).parent.mkdir()
        (root / "base" / f"{path}-meta.xml").write_bytes(data)
    assert user.will(YES).type("org deploy base/workflows base/sharingRules").exit_status == 0
    assert org.metadata == files(Added="new", Ours="new", Theirs="old")
    org.metadata = files(Added="new", Ours="new", Theirs="edited")
    assert user.will(YES).type("org rollback").exit_status == 0
    assert org.metadata == files(Ours="old", Theirs="edited")
