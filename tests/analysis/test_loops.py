import pytest

RULE = "OperationWithLimitsInLoop"


def in_method(body, members=""):
    return {"A.cls": f"public class A {{\n{members}\nvoid run(List<Account> all, Integer n) {{\n{body}\n}}\n}}"}


@pytest.mark.parametrize(
    "statement",
    [
        "Contact c = [SELECT Id FROM Contact WHERE AccountId = :a.Id];",
        "Object found = [FIND 'x' RETURNING Contact];",
        "UPDATE a;",
        "insert as user a;",
        "System.Database.upsert(a, false);",
        "database.QUERY('SELECT Id FROM Contact');",
        "Database.getQueryLocator([SELECT Id FROM Contact]);",
        "Search.query('FIND {x}');",
        "new Http().send(null);",
        "System.Http web = new Http(); web.send(null);",
        "System.enqueueJob(null);",
        "Database.executeBatch(null);",
        "Messaging.sendEmail(null);",
        "EventBus.publish(a);",
        "later(a.Id);",
    ],
)
def test_each_kind_of_operation(marked, statement):
    future = "@future static void later(Id id) { delete new Account(Id = id); }"
    marked(
        RULE, in_method(f"{statement}\nfor (Account a : all) {{\n{statement} // !!\n}}".replace("a.Id", "n"), future)
    )


def test_each_kind_of_loop(marked):
    body = """
        for (Integer i = 0; i < n; i++) insert all; // !!
        while (n-- > 0) { insert all; } // !!
        do { insert all; } while (n > 0); // !!
        while ([SELECT COUNT() FROM Lead] > n) { n++; } // !!
        for (Integer i = [SELECT COUNT() FROM Lead]; i > 0; i--) { n++; }
        for (Lead each : [SELECT Id FROM Lead]) { n++; }
        for (Lead each : [SELECT Id FROM Lead]) { update each; } // !!
    """
    marked(RULE, in_method(body))


def test_bulk_forms_are_not_faults(marked):
    body = """
        for (List<Lead> some : [SELECT Id FROM Lead]) {
            update some;
            for (Lead one : some) { update one; } // !!
        }
        for (Lead[] some : Database.query('SELECT Id FROM Lead')) { update some; }
        for (Integer i = 0; i < n; i += chunkSize) { insert all; }
        for (SObjectType kind : kinds) { insert byKind.get(kind); }
        for (Account a : all) {
            Object rule = [SELECT Id FROM Rule__mdt];
            if (batch.size() >= 200) { insert batch; batch.clear(); }
            if (batch.size() > 0) { insert batch; batch.clear(); } // !!
        }
    """
    marked(RULE, in_method(body))


def test_code_that_leaves_the_loop_runs_once(marked):
    body = """
        for (Account a : all) {
            if (a.Name == 'x') { update a; break; }
            if (a.Name == 'y') { update a; return; }
            for (Contact c : a.Contacts) { if (n > 0) { update c; break; } } // !!
            try { update a; return; } catch (DmlException e) { n++; } // !!
        }
    """
    marked(RULE, in_method(body))


def test_the_path_through_other_classes_is_shown(marked):
    (finding,) = marked(
        RULE,
        {
            "T.trigger": (
                "trigger T on Lead (after insert) {\nfor (Lead l : Trigger.new)\n new Service().run(l); // !!\n}"
            ),
            "Service.cls": "public class Service extends Base {\nvoid run(Lead l) {\n this.load(l); } }",
            "Base.cls": "public virtual class Base {\nvoid load(Lead l) { SELECTOR.inner().byId(l.Id); } }",
            "Selector.cls": """public class Selector { static Rows inner() { return null; }
                class Rows { Lead byId(Id id) { return [SELECT Id FROM Lead WHERE Id = :id]; } } }""",
        },
    )
    assert list(map(str, finding.trail)) == [
        "Service.run (T.trigger:3)",
        "Base.load (Service.cls:3)",
        "Selector.Rows.byId (Base.cls:2)",
        "SOQL on Lead (Selector.cls:2)",
    ]
    assert (finding.severity, finding.column) == ("high", 16)


def test_constructors_getters_interfaces_and_recursion(marked):
    members = """
        interface Store { void save(Account a); }
        class Real implements Store { public void save(Account a) { update a; } }
        class Made { User me = [SELECT Id FROM User LIMIT 1]; }
        Integer leads { get { return [SELECT COUNT() FROM Lead]; } }
        Store store;
        void ping(Integer n) { pong(n); }
        void pong(Integer n) { ping(n); delete new Lead(); }
        void spin() { spin(); }
    """
    body = """for (Account a : all) {
        store.save(a); // !!
        new Made(); // !!
        n += leads; // !!
        ping(1); // !!
        spin();
    }"""
    marked(RULE, in_method(body, members))


def test_overloads_and_switches_are_told_apart(marked):
    members = """
        void note(Account a) { }
        void note(List<Account> many) { update many; }
        void build(Boolean save) { inner(save); }
        void inner(Boolean save) { if (save) { insert new Lead(); } }
    """
    body = (
        "for (Account a : all) {\nnote(a);\nnote(all); // !!\nbuild(false);\nbuild(true); // !!\nbuild(n > 0); // !!\n}"
    )
    marked(RULE, in_method(body, members))


def test_caches_query_once_unless_keyed_by_record(marked):
    members = """
        static User me; static Map<String, Group> groups; static Map<Id, User> owners;
        static User current() { if (me == null) { me = [SELECT Id FROM User LIMIT 1]; } return me; }
        static User early() { if (me != null) return me; me = [SELECT Id FROM User LIMIT 1]; return me; }
        static void named(String k) { if (!groups.containsKey(k)) groups.put(k, [SELECT Id FROM Group LIMIT 1]); }
        static void owner(Id k) { if (!owners.containsKey(k)) owners.put(k, [SELECT Id FROM User WHERE Id = :k]); }
    """
    body = """
        for (Account a : all) {
            current(); early(); named('x');
            owner(a.OwnerId); // !!
            if (a.ParentId == null) { update a; } // !!
        }
        if (me == null) { for (Account a : all) { me = [SELECT Id FROM User LIMIT 1]; } } // !!
    """
    marked(RULE, in_method(body, members))


def test_describes(marked):
    body = """for (Account a : all) {
        Schema.getGlobalDescribe(); // !!
        types(); // !!
        Account.Name.getDescribe(); // !!
        a.getSObjectType().getDescribe();
    }"""
    marked("OperationWithHighCostInLoop", in_method(body, "void types() { Schema.describeSObjects(null); }"))


def test_suppression(marked):
    members = """
        @SuppressWarnings('PMD.ApexDoc, PMD.OperationWithLimitsInLoop') void a() { while (true) insert x; }
        @suppresswarnings('PMD') void b() { while (true) insert x; }
        @SuppressWarnings('PMD.ApexDoc') void c() { while (true) insert x; } // !!
    """
    body = "while (true) insert x; // NOPMD it is one record\nwhile (true) insert new Lead(Name = 'NOPMD'); // !!"
    whole = {"B.cls": "@SuppressWarnings('all') class B { void a() { while (true) insert x; } }"}
    marked(RULE, in_method(body, members) | whole)


def test_loops_in_tests_are_found_though_tests_are_skimmed(marked):
    test = """@IsTest class T {
        class Maker { void make() { insert new Lead(); } }
        @IsTest static void a() {
            Maker maker = new Maker();
            Assert.isTrue(true);
            for (Integer i = 0; i < 5; i++) { maker.make(); } // !!
        } }"""
    assert marked(RULE, {"T.cls": test})[0].severity == "low"
