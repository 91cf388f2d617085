import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from codeloop_jupyter import analysis
from codeloop_jupyter.analysis.apex.plain import PLAIN_STATEMENT
from codeloop_jupyter.analysis.apex.skimming import skim
from codeloop_jupyter.analysis.trees import parse

PLAIN = [
    "final map<id, list<lead>> byid = new map<id, list<lead>>();",
    "lead[] leads = new lead[]{ one, others[0] };",
    "lead one = (lead) make(new lead(name = 'o\\'neil', size__c = -1.5), !flag);",
    "found = [select id, owner.name from lead where id in :ids and name = 'x' order by name desc limit 1][0];",
    "leads[0].name = prefix + builder.with(2)\n.build();",
    "assert.istrue(size >= 2 && other != null, 'why');",
    "insert leads;",
    "string later;",
]


def as_test(body):
    return f"@IsTest class T {{ @IsTest static void a() {{\n{body}\nAssert.isTrue(true);\n}} }}"


def test_only_the_assertion_and_what_a_loop_needs_are_parsed():
    text = as_test("Saver s = new Saver(1); s.warm();\nfor (Id x : y) s.save();\nLead l = make(); insert l;").lower()
    for start, end in reversed(skim(text).unparsed):
        text = text[:start] + text[end:]
    assert text.partition("\n")[2] == "saver s; for (id x : y) s.save();\nassert.istrue();\n} }"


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


@settings(max_examples=500)
@given(st.sampled_from(PLAIN), st.data())
def test_a_plain_statement_is_one_that_the_parser_takes(statement, data):
    assert PLAIN_STATEMENT.fullmatch(statement)
    tokens = re.findall(r"\w+|\W", statement)
    place = data.draw(st.integers(0, len(tokens) - 1))
    tokens[place : place + data.draw(st.integers(0, 2))] = [data.draw(st.sampled_from(["", *"()[]{}<>,.=+-!' 1x"]))]
    damaged = "".join(tokens)
    assert not (PLAIN_STATEMENT.fullmatch(damaged) and parse("apex", as_test(damaged)).has_error)
