def test_empty_catches(marked):
    code = """class A { void a() {
        try { a(); } catch (Exception e) { } // !!
        try { a(); } catch (Exception e) { /* later */ } // !!
        try { a(); } catch (Exception ignored) { }
        try { a(); } catch (Exception e) { throw e; }
    } }"""
    test = "@IsTest class T { @IsTest static void a() { try { b(); Assert.fail(); } catch (Exception e) { } } }"
    assert [f.severity for f in marked("EmptyCatchBlock", {"A.cls": code, "T.cls": test})] == ["medium", "low"]


def test_unbounded_queries(marked):
    code = """class A { void a(Object o) {
        o = [SELECT Id FROM Lead]; // !!
        o = [SELECT Id, (SELECT Id FROM Contacts LIMIT 1) FROM Account ORDER BY Name]; // !!
        o = Database.query('SELECT Id FROM Lead'); // !!
        o = [SELECT Id FROM Lead LIMIT 5]; o = [SELECT Id FROM Lead WHERE Name = 'x'];
        o = [SELECT COUNT() FROM Lead]; o = [SELECT Id FROM Rule__mdt]; o = [SELECT Id FROM Options__c];
        o = Database.getQueryLocator([SELECT Id FROM Lead]);
    } }"""
    setting = "<CustomObject><customSettingsType>List</customSettingsType></CustomObject>"
    marked(
        "AvoidNonRestrictiveQueries", {"classes/A.cls": code, "objects/Options__c/Options__c.object-meta.xml": setting}
    )


def test_triggers_that_handle_one_record(marked):
    trigger = """trigger T on Lead (before update) {
        Trigger.new[0].addError('x'); // !!
        Lead first = trigger.OLD.get(0); // !!
        for (Integer i = 0; i < Trigger.size; i++) { first = Trigger.new[i]; }
        Object kind = Trigger.new[0].getSObjectType();
        Handler.one(Trigger.new); Handler.all(Trigger.new);
    }"""
    handler = """class Handler {
        static void one(List<Lead> leads) { if (!leads.isEmpty()) leads[0].Rating = 'Hot'; } // !!
        static void all(List<Lead> leads) { Object o = leads[0].Rating; for (Lead l : leads) { } }
        static void other(List<Lead> leads) { leads[0].Rating = 'Hot'; }
    }"""
    marked("AvoidDirectAccessTriggerMap", {"T.trigger": trigger, "Handler.cls": handler})


def test_tests_without_assertions(marked):
    code = """@IsTest class T {
        @IsTest static void none() { Code.run(); /* Assert.fail(); */ } // !!
        static testMethod void old() { } // !!
        @IsTest static void hollow() { assertAll(); } // !!
        @IsTest static void direct() { System.assertEquals(1, 1); }
        @IsTest static void nested() { System.runAs(u) { System.Assert.isTrue(true); } }
        @IsTest static void helped() { check(); }
        @IsTest static void mocked() { mocks.verify(x); }
        @IsTest static void stubbed() { Test.setMock(null, new Mock()); }
        @TestSetup static void setUp() { }
        static void check() { Assert.fail(); }
        static void assertAll() { }
        class Mock { void respond() { Assert.fail(); } }
    }"""
    other = "class Code { static void run() { System.assert(true); } }"
    marked("ApexUnitTestClassShouldHaveAsserts", {"T.cls": code, "Code.cls": other})


def test_see_all_data(marked):
    code = """@IsTest(SeeAllData = TRUE) class T { // !!
        @isTest(seeAllData=true) static void a() { } // !!
        @IsTest(SeeAllData=false) static void b() { } }"""
    marked("ApexUnitTestShouldNotUseSeeAllDataTrue", {"T.cls": code})
