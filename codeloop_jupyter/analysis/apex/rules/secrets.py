"""Ids, credentials and addresses that are written into the code. No finding quotes a secret."""

import re
from collections.abc import Iterator

from ....redaction import redact
from ...findings import Finding, Severity
from ..model import Expr, Method
from ..operations import platform_name
from .base import Subject, step

# Three characters for the object, two or three for the instance, and a serial number that is padded with zeros.
_ID = re.compile(r"(?<![\w%+-])[a-zA-Z0-9]{5}[a-zA-Z0-9]0[a-zA-Z0-9]{8}(?:[a-zA-Z0-5]{3})?(?![\w%+=!-])")
_CHECKSUM = "ABCDEFGHIJKLMNOPQRSTUVWXYZ012345"
_SECRET_NAME = re.compile(
    r"(?:passw(?:or)?d|pwd|secret|(?:api|secret|private|access)_?key|(?:access|auth|api|bearer|refresh)_?token|^token)$"
)
_HAS_A_DIGIT = re.compile(r"\d").search
_SECRET_HEADERS = {"authorization", "x-api-key", "api-key", "apikey"}
# By method, the places of its key and its initialisation vector.
_KEY_ARGUMENTS = {
    **dict.fromkeys(("crypto.encrypt", "crypto.decrypt"), (1, 2)),
    **dict.fromkeys(("crypto.encryptwithmanagediv", "crypto.decryptwithmanagediv"), (1,)),
    **dict.fromkeys(("crypto.generatemac", "crypto.sign"), (2,)),
}
_SENSITIVE_CALLS = {"setendpoint", "setheader", *(name.partition(".")[2] for name in _KEY_ARGUMENTS)}
_NAMED_CREDENTIAL = "Keep it in a named credential, and set the endpoint to `callout:Name`."


def check(subject: Subject) -> Iterator[Finding]:
    for method in subject.methods:
        for literal in method.strings:
            if len(literal.name) >= 15 and (found := _record_id(literal.name, method.in_test_code)):
                reason = f"The id {found} belongs to one org, and means nothing in another."
                fix = "Look the record up by name, or keep the id in custom metadata."
                severity: Severity = "low" if method.in_test_code else "medium"
                yield from subject.report("AvoidHardcodingId", severity, literal, reason, fix)
        if not method.in_test_code:
            for literal in _credentials(method) if method.strings else ():
                reason = "This looks like a credential, and all who can read the code can read it."
                fix = f"{_NAMED_CREDENTIAL} Replace the credential, as it is in the history."
                yield from subject.report("HardcodedCredential", "high", literal, reason, fix)
            for call in method.calls:
                if call.name in _SENSITIVE_CALLS:
                    yield from _call(call, subject)


def _record_id(text: str, in_test: bool) -> str:
    for match in _ID.finditer(text) if "00" in text else ():
        found, is_whole = match[0], len(match[0]) == len(text)
        if len(found) == 18 and found[15:].upper() != _checksum(found):
            continue
        if found.isdigit() or not re.match(r"\d|[a-z]\d|[a-z][A-Z0-9]{2}", found):
            continue
        if in_test and (not is_whole or found[3:11] == "0" * 8):
            continue  # Made up for a mock.
        is_elsewhere = "://" in text and not re.search(r"\.force\.com|my\.salesforce\.com", text)
        if "00" in found[3:12] if is_whole else "000" in found[3:12] and not is_elsewhere:
            return found
    return ""


def _checksum(found: str) -> str:
    blocks = (found[start : start + 5] for start in (0, 5, 10))
    return "".join(_CHECKSUM[sum(c.isupper() << bit for bit, c in enumerate(block))] for block in blocks)


def _credentials(method: Method) -> list[Expr]:
    found = [literal for literal in method.strings if len(literal.name) >= 16 and _is_token(literal.name)]
    named = [(each.target.name, each.args[0]) for each in method.assignments if each.target]
    for call in method.calls:
        if call.name in ("put", "setheader") and len(call.args) == 2 and call.args[0].kind == "string":
            named.append((call.args[0].name.lower().replace("-", "_"), call.args[1]))
    found += [value for name, value in named if value.kind == "string" and _is_secret(name, value.name)]
    return list(dict.fromkeys(found))


def _is_token(text: str) -> bool:
    return "{!" not in text and _HAS_A_DIGIT(text) is not None and redact(text) != text


def _is_secret(name: str, value: str) -> bool:
    """Tells `password = 'hunter22'` from `PASSWORD = 'password'`, which only names a field or a header."""
    if len(value) < 6 or not _SECRET_NAME.search(name) or re.search(r"\s|^\{|__c$|^https?:|^\W+$", value):
        return False
    return bool(re.search(r"\d", value)) or not re.search(r"(?i)pass|pwd|secret|key|token|auth", value)


def _call(call: Expr, subject: Subject) -> Iterator[Finding]:
    values = subject.values
    if call.name == "setendpoint" and call.args:
        for literal in values.literals(call.args[0]):
            if literal.name.lower().startswith("http://"):
                reason = "The callout goes over plain HTTP, which anybody on the way can read and change."
                trail = [step("http://", literal), step("setEndpoint()", call)]
                yield from subject.report("ApexInsecureEndpoint", "high", call, reason, "Use https://.", trail)
                return
    elif call.name == "setheader" and len(call.args) == 2:
        if not _SECRET_HEADERS.isdisjoint(text.lower() for text in values.texts(call.args[0])):
            is_managed = any("$credential" in text.lower() for text in values.texts(call.args[1]))
            if not is_managed and not any(each.name == "getsessionid" for each in call.method.calls):
                reason = "The code handles a credential itself, so it can end up in logs."
                yield from subject.report("ApexSuggestUsingNamedCred", "medium", call, reason, _NAMED_CREDENTIAL)
    elif call.target and call.target.name == "crypto":
        places = _KEY_ARGUMENTS.get(platform_name(call), ())
        if any(_is_constant(call.args[place], subject) for place in places if place < len(call.args)):
            reason = "The key or initialisation vector is a constant."
            fix = "Keep the key in protected custom metadata, and let encryptWithManagedIV make the vector."
            yield from subject.report("ApexBadCrypto", "high", call, reason, fix)


def _is_constant(value: Expr, subject: Subject) -> bool:
    is_given = any(getattr(origin, "position", None) is not None for origin in subject.values.origins(value))
    return not is_given and any(len(text) >= 8 for text in subject.values.texts(value))
