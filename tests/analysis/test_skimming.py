import pytest

from codeloop_jupyter import analysis


def as_test(body):
    return f"@IsTest class T {{ @IsTest static void a() {{\n{body}\nAssert.isTrue(true);\n}} }}"


def test_faults_among_skipped_statements_are_found(make):
    body = """Saver plain = new Saver(); Saver odd = x ? a : b; plain.save();
        for (Lead each : leads) { plain.save(); }
        if (x) a(); else while (x) odd.save();
        do { plain.save(); } while (x);
        try { a(); } catch (Exception e) { }
        Id lead = '00Q5g00000AbCdE';
        a(new List<Lead>{ new Lead() }, '00Q5g00000AbCdE');
        // a(); while (x) { plain.save(); }
        a('; while (x) { plain.save(); }');"""
    make({"T.cls": as_test(body), "Saver.cls": "with sharing class Saver { void save() { insert as user l; } }"})
    assert sorted((finding.line, finding.rule) for finding in analysis.review().findings) == [
        *((line, "OperationWithLimitsInLoop") for line in (3, 4, 5)),
        (6, "EmptyCatchBlock"),
        *((line, "AvoidHardcodingId") for line in (7, 8)),
    ]


def test_a_test_in_a_comment_is_no_test(marked):
    code = """@IsTest class T { void a() {
        // @IsTest static void old() {
        Assert.fail(); save(); }
        void save() { while (true) { insert l; } } // !!
        void notTestMethod () { save(); Assert.fail(); }
        void b() { while (true) { notTestMethod(); } } // !!
        void c() { while (true) { a(); } } // !!
    }"""
    marked("OperationWithLimitsInLoop", {"T.cls": code})


@pytest.mark.parametrize(
    "body",
    [
        "a()",
        "a(1,);",
        "a(1));",
        "a..b();",
        "Lead l = ;",
        "a('\\.');",
        "a('b);",
        "if (x) a(); b(); c(1,,2);",
        "Lead l = [SELECT Id, FROM Lead];",
        "try { a(); } b(); catch (Exception e) { c(); }",
        "a(b c);",
    ],
)
def test_a_syntax_error_in_a_test_is_reported(make, body):
    make({"T.cls": as_test(body)})
    assert [finding.rule for finding in analysis.review(rules="ApexBadCrypto").findings] == ["ParseError"]
