"""Stage 4: decides, with no model, which model writes a step."""

import re
from dataclasses import dataclass
from typing import Literal

from ...redaction import redact
from ...safety.policy import write_warnings
from ...text import plural
from ..context.words import words_of

Route = Literal["primary", "local"]

MAX_LOCAL_FILES = 3
MAX_LOCAL_LINES = 200
MAX_LOCAL_CHARACTERS = 10_000

# Matched against lower-case words, with identifiers taken apart.
_IMPACTS = {
    "security": re.compile(
        r"\b(o?auth[nz]?|authentic\w+|authori[sz]\w+|log ?ins?|sign in|passw\w+|secrets?|credentials?|(?:en|de)crypt\w*"
        r"|crypto\w*|jwt|saml|sso|csrf|xss|cors|tls|ssl|injection|saniti[sz]\w+|security|secure\w*|vulnerab\w+|pii|fls"
        r"|permissions?|permissionsets?|privileges?|access control|sharing|(?:api|private|access) keys?"
        r"|(?:access|refresh|bearer|session|api) tokens?)\b"
    ),
    "production": re.compile(
        r"\b(prod|production|deploy\w*|migrations?|payments?|terraform|kubernetes|helm|dockerfile|docker compose"
        r"|destructive changes|(?:drop|alter|truncate) table|delete from)\b"
    ),
}
_SECURITY_CODE = re.compile(
    r"\b(?:password|passwd|hmac|bcrypt|argon2|jwt|cryptography|without sharing|Crypto\.\w+|stripInaccessible)", re.I
)
_LIVE_FILE = re.compile(r"\.(tf|tfvars|trigger|(flow|profile|object|field|validationRule)-meta\.xml)$", re.IGNORECASE)


@dataclass(frozen=True)
class Facts:
    """What is known of a step before it is written."""

    path: str
    instruction: str
    # The file as it is now. Empty for a new one.
    text: str = ""
    files_in_plan: int = 1
    # What the planner said of the step.
    impact: str = "none"
    size: str = "small"


def route(facts: Facts, *, has_local: bool = True) -> tuple[Route, str]:
    """The model, and the reason that the plan card gives."""
    if not has_local:
        return "primary", "there is no local model"
    reason = _risk(facts) or _bulk(facts)
    if reason:
        return "primary", reason
    return "local", "small and low-risk"


def _risk(facts: Facts) -> str:
    for impact, pattern in _IMPACTS.items():
        for place, text in (("its path", facts.path), ("the step", facts.instruction)):
            found = pattern.search(" ".join(words_of(text)))
            if found:
                return f'{impact} impact: {place} says "{found[0]}"'
    if write_warnings(facts.path):
        return "security impact: the file can run code later, or may hold secrets"
    if _LIVE_FILE.search(facts.path):
        return "production impact: the file governs a live system"
    if facts.impact != "none":
        return f"{facts.impact} impact, says the planner"
    if redact(facts.text) != facts.text:
        return "security impact: the file holds a credential"
    found = _SECURITY_CODE.search(facts.text)
    if found:
        return f'security impact: the file says "{found[0]}"'
    return ""


def _bulk(facts: Facts) -> str:
    if facts.files_in_plan > MAX_LOCAL_FILES:
        return f"the plan changes {facts.files_in_plan} files, more than {MAX_LOCAL_FILES}"
    lines = len(facts.text.splitlines())
    if lines > MAX_LOCAL_LINES or len(facts.text) > MAX_LOCAL_CHARACTERS:
        return f"a large file: {plural(lines, 'line')}, {len(facts.text):,} characters"
    if facts.size == "large":
        return "a large change, says the planner"
    return ""
