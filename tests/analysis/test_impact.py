import pytest

from codeloop_jupyter import CodeLoopError, analysis


def direct(impact):
    return {each.name for each in impact.dependents if each.distance == 1 and each.certain}


def a_test(name, body):
    return {f"classes/{name}.cls": f"@IsTest class {name} {{ @IsTest static void a() {{ {body} Assert.fail(); }} }}"}


def test_a_field_of_the_sample(sample, user):
    data = user.do("impact", "equipment__c.daily_rate__c").data
    assert data["targets"] == ("Equipment__c.Daily_Rate__c",)
    assert {(each["kind"], each["name"], each["distance"], each["through"]) for each in data["dependents"]} == {
        ("class", "EquipmentController", 1, ""),
        ("class", "Pricing", 1, ""),
        ("flow", "Default_Rate", 1, ""),
        ("lwc", "equipmentSearch", 1, ""),
        ("permission set", "Rental_Desk", 1, ""),
        ("test", "PricingTest", 1, ""),
        ("validation rule", "Rental__c.Has_A_Rate", 1, ""),
        ("class", "RentalHandler", 2, "Pricing"),
        ("test", "EquipmentControllerTest", 2, "EquipmentController"),
        ("trigger", "RentalTrigger", 3, "RentalHandler"),
    }


@pytest.mark.parametrize(
    ("name", "tests"),
    [
        ("Pricing.dailyRate", ("PricingTest",)),
        ("RentalTrigger", ("PricingTest",)),
        ("Days__c", ("PricingTest",)),
        ("Default_Rate", ("PricingTest",)),
        ("EquipmentController.search()", ("EquipmentControllerTest",)),
        ("EquipmentController.retire", ()),
        ("Equipment__c", ("EquipmentControllerTest", "PricingTest")),
        ("force-app/classes/RentalHandler.cls", ("PricingTest",)),
        ("force-app/classes/PricingTest.cls-meta.xml", ("PricingTest",)),
    ],
)
def test_the_tests_to_run(sample, name, tests):
    analysis.review()  # It leaves skimmed tests in the cache.
    assert analysis.impact(name).tests == tests


def test_the_fewest_tests_and_what_none_reaches(make):
    make(
        {"classes/A.cls": "class A { static void a() { } static void b() { } static void c() { } static void d() { } }"}
    )
    make(a_test("OnlyA", "A.a();") | a_test("Both", "A.a(); A.b();") | a_test("OnlyC", "A.c();") | a_test("None", ""))
    impact = analysis.impact("A")
    assert (impact.tests, impact.covering_tests, impact.untested) == (
        ("Both", "OnlyA", "OnlyC"),
        ("Both", "OnlyC"),
        ("A.d",),
    )


def test_handlers_of_one_framework_are_kept_apart(make):
    make(
        {"classes/Base.cls": "virtual class Base { public void run() { after(); } protected virtual void after() { } }"}
    )
    for name in ("Lead", "Case"):
        make(
            {
                f"classes/{name}Handler.cls": (
                    f"class {name}Handler extends Base {{ protected override void after() {{ }} }}"
                )
            }
        )
        make(
            {f"triggers/{name}T.trigger": f"trigger {name}T on {name} (after insert) {{ new {name}Handler().run(); }}"}
        )
        make(a_test(f"{name}Test", f"upsert new {name}();") | a_test(f"{name}Deletes", f"delete new {name}();"))
    assert analysis.impact("LeadHandler.after").tests == ("LeadTest",)
    assert analysis.impact("Base").tests == ("CaseTest", "LeadTest")


def test_classes_made_by_name_and_called_by_the_platform(make):
    make(
        {
            "classes/Step.cls": "interface Step { void go(); }",
            "classes/Mail.cls": "class Mail implements Step { public void go() { } }",
            "classes/Job.cls": (
                "class Job implements Queueable { public void execute(QueueableContext c) { Step s; s.go(); } }"
            ),
            "customMetadata/Step.Mail.md-meta.xml": (
                "<CustomMetadata><values><value>Mail</value></values></CustomMetadata>"
            ),
        }
        | a_test("JobTest", "System.enqueueJob(new Job());")
    )
    impact = analysis.impact("Mail")
    assert impact.tests == ("JobTest",)
    assert {(each.name, each.certain) for each in impact.dependents} >= {("Job", False), ("Step.Mail", False)}


@pytest.mark.parametrize(
    "code",
    [
        "Object o = a.Tier__c;",
        "Object o = new Account(ns__Tier__c = 1);",
        "Object o = c.Account.Tier__c;",
        "Object o = Account.Tier__c;",
        "Object o = Schema.SObjectType.Account.fields.Tier__c;",
        "Object o = a.get('Tier__c');",
        "Object o = [SELECT Id FROM Contact WHERE Account.Tier__c = 1];",
        "Object o = [SELECT Id FROM Account ORDER BY tier__c];",
        "Object o = [SELECT Id FROM Account][0].Tier__c;",
        "Object o = [FIND 'x' RETURNING Account(Tier__c)];",
    ],
)
def test_uses_of_a_field_in_apex(make, code):
    other = (
        "class Other { void a(Contact c) { Object o = c.Tier__c; "
        "o = [SELECT Tier__c FROM Lead]; } /* Account.Tier__c */ }"
    )
    make({"sfdx-project.json": '{"namespace": "ns"}', "Other.cls": other})
    make({"A.cls": f"class A {{ void a(Account a, Contact c) {{ {code} }} }}"})
    assert [(each.name, each.certain) for each in analysis.impact("Account.Tier__c").dependents] == [("A", True)]


def test_uses_of_a_field_in_metadata(make):
    lookup = (
        "<Flow><recordLookups><name>r</name><object>{}</object><filters>"
        "<field>Tier__c</field></filters></recordLookups></Flow>"
    )
    make(
        {
            "layouts/Account-Main.layout-meta.xml": (
                "<Layout><layoutItems><field>Tier__c</field></layoutItems></Layout>"
            ),
            "layouts/Lead-Main.layout-meta.xml": "<Layout><layoutItems><field>Tier__c</field></layoutItems></Layout>",
            "flows/Yes.flow-meta.xml": lookup.format("Account"),
            "flows/No.flow-meta.xml": lookup.format("Lead"),
            "objects/Contact/fields/Copy__c.field-meta.xml": "<F><formula>TEXT(Account.Tier__c)</formula></F>",
            "objects/Account.object": (
                "<O><validationRules><fullName>V</fullName><formula>Tier__c=1</formula></validationRules></O>"
            ),
            "objects/Account/validationRules/Quoted.validationRule-meta.xml": (
                "<V><formula>Name = 'Tier__c'</formula></V>"
            ),
            "profiles/Admin.profile": "<P><fieldPermissions><field>Account.Tier__c</field></fieldPermissions></P>",
            "lwc/card/card.js": "import T from '@salesforce/schema/Account.Tier__c';",
            "lwc/form/form.html": '<a object-api-name="Account"><b field-name="Tier__c"></b></a>',
            "lwc/page/page.html": "<template><c-card></c-card></template>",
            "flows/Broken.flow-meta.xml": '<!DOCTYPE a [<!ENTITY b "c">]><a/>',
        }
    )
    impact = analysis.impact("Account.Tier__c")
    assert direct(impact) == {"Account-Main", "Yes", "Contact.Copy__c", "Account.V", "Admin", "card", "form"}
    assert [(each.name, each.through) for each in impact.dependents if each.distance == 2] == [("page", "card")]
    assert impact.unread == ("flows/Broken.flow-meta.xml: it declares an entity, which metadata never does",)


def test_uses_of_a_class_and_of_its_methods(make):
    make(
        {
            "classes/Api.cls": (
                "public class Api { @InvocableMethod public static void a() { } public static void b() { } }"
            ),
            "aura/Box/Box.cmp": '<aura:component controller="Api"/>',
            "aura/Box/BoxHelper.js": "({ go: function (cmp) { cmp.get('c.b'); } })",
            "pages/P.page": '<apex:page standardController="Lead" extensions="X, Api"/>',
            "flows/F.flow-meta.xml": (
                "<F><actionCalls><actionName>Api</actionName><actionType>apex</actionType></actionCalls></F>"
            ),
            "permissionsets/S.permissionset-meta.xml": (
                "<P><classAccesses><apexClass>Api</apexClass></classAccesses></P>"
            ),
        }
    )
    assert direct(analysis.impact("Api")) == {"Box", "P", "F", "S"}
    assert direct(analysis.impact("Api.a")) == {"P", "F"}
    assert direct(analysis.impact("Api.b")) == {"P", "Box"}


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("Priceing", "Did you mean Pricing"),
        ("Pricing.totl", "Did you mean Pricing.total"),
        ("a/B.cls", "does not exist"),
        (" ", "Name a"),
    ],
)
def test_unknown_names(sample, name, message):
    with pytest.raises(CodeLoopError, match=message):
        analysis.impact(name)


@pytest.mark.parametrize(
    ("body", "tests"),
    [
        ("List<SObject> all = new List<SObject>(); all.addAll(Factory.contacts()); insert all;", ("T",)),
        ("insert Contact.SObjectType.newSObject();", ("T",)),
        ("Test.loadData(Contact.sObjectType, 'people');", ("T",)),
        ("Database.convertLead(conversion);", ("T",)),
        ("Factory.save('Contact');", ("T",)),
        ("Contact contact; Factory.keep(contact);", ("T",)),
        ("Factory.save(Contact.SObjectType);", ("T",)),
        ("Factory.save('Case'); Factory.greet('Contact'); Test.loadData(Lead.SObjectType, 'x');", ()),
        ("insert new Case(Subject = Factory.contacts()[0].Name);", ()),
    ],
)
def test_ways_to_set_off_a_trigger(make, body, tests):
    factory = """class Factory {
        static Contact[] contacts() { return null; }
        static void keep(SObject record) { insert record; }
        static void greet(String name) { }
        static void save(String name) { save(Schema.getGlobalDescribe().get(name)); }
        static void save(SObjectType kind) { insert kind.newSObject(); }
    }"""
    make({"Factory.cls": factory, "T.cls": f"@IsTest class T {{ @IsTest static void a() {{ {body} }} }}"})
    make({"People.trigger": "trigger People on Contact (after insert) { }"})
    assert analysis.impact("People").tests == tests


def test_an_enums_value_stands_for_the_enum(make):
    make({"A.cls": "class A { enum Size { BIG } Object small; }", "B.cls": "class B { Object o = A.Size.BIG; }"})
    assert [each.name for each in analysis.impact("a.size.big").dependents] == ["B"]
    with pytest.raises(CodeLoopError, match="Nothing in the project"):
        analysis.impact("A.Size.SMALL")
