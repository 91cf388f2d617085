"""How well a source column suits a field, and why."""

import functools
import re
from dataclasses import dataclass

from rapidfuzz import fuzz

from ..describe import NUMBER_TYPES, OrgField
from ..names import words_of
from ..profiled import ColumnProfile

# Other systems' words for Salesforce's. Longer phrases come first.
_SYNONYMS = {
    "date of birth|birth date|birthday|dob": "birthdate",
    "surname|family name|lastname|lname": "last name",
    "given name|forename|firstname|fname": "first name",
    "zip postal code|zip code|post code|postcode|zipcode|zip": "postal code",
    "e mail address|email address|e mail|mail": "email",
    "phone number|phone no|telephone|tel": "phone",
    "cell phone|mobile phone|mobile number|cell": "mobile",
    "web site|homepage|web|url": "website",
    "number of employees|no of employees|employee count|headcount|staff": "employees",
    "annual revenue|turnover": "revenue",
    "state province|province|county": "state",
    "address line 1|address 1|street address|address": "street",
    "town": "city",
    "sector": "industry",
    "job title|position": "title",
    "notes|comments|remarks": "description",
    "company|customer|client|organization|organisation|org": "account",
    "account manager|account owner|sales rep|assigned to": "owner",
    "manager|supervisor": "reports to",
    "has opted out of email|email opt out|opted out|unsubscribed": "opt out",
}
_ID_WORDS = {"id", "no", "nr", "number", "key", "code", "ref", "guid", "legacy", "external", "ext"}
# Address fields that a bare "City" means.
_USUAL_PREFIXES = ("billing", "mailing")
_FITTING_TYPES = {
    **dict.fromkeys(NUMBER_TYPES, ("integer", "number", "boolean")),
    "boolean": ("boolean",),
    "date": ("date", "datetime"),
    "datetime": ("date", "datetime"),
    "email": ("email",),
}


@dataclass(frozen=True)
class Score:
    confidence: float
    why: str


@functools.lru_cache(maxsize=8192)
def _terms(name: str) -> list[str]:
    text = words_of(name.removesuffix("__c"))
    for theirs, ours in _SYNONYMS.items():
        text = re.sub(rf"\b(?:{theirs})\b", ours, text)
    return text.split()


def looks_like_own_id(column: str, sobject: str) -> bool:
    terms = _terms(column)
    return bool(_ID_WORDS & set(terms)) and set(terms) <= {*_ID_WORDS, *_terms(sobject), "record", "source", "old"}


def _by_name(column: str, field: OrgField, sobject: str) -> Score:
    spellings = {"name": field.name.removesuffix("__c"), "label": field.label or ""}
    plain = words_of(column.removesuffix("__c")).replace(" ", "")
    for what, spelling in spellings.items():
        if plain and plain == words_of(spelling).replace(" ", ""):
            return Score(0.95, f"same {what}")
    ours, best = _terms(column), Score(0, "")
    noise = {*_ID_WORDS, "name", "email"} if field.type == "reference" else set()
    for what, spelling in spellings.items():
        theirs = _terms(spelling)
        if ours and ours == theirs:
            return Score(0.85, f"another word for its {what}")
        own = noise | set(_terms(sobject))
        left, right = ([term for term in terms if term not in own] for terms in (ours, theirs))
        if left and left == right:
            return Score(0.8, f"its {what}, but for a word")
        if (left and left == [term for term in right if term not in _USUAL_PREFIXES]) or (
            not left and ours == _terms(sobject) and field.name == "Name"
        ):
            return Score(0.7, f"a part of its {what}")
        likeness = fuzz.token_sort_ratio(" ".join(left), " ".join(right)) / 100 if left and right else 0
        if (
            likeness >= 0.8
            and 0.7 * likeness > best.confidence
            and re.findall(r"\d+", column) == re.findall(r"\d+", spelling)
        ):
            best = Score(0.7 * likeness, f"similar {what}")
    return best


def score(column: ColumnProfile, field: OrgField, sobject: str) -> Score:
    named = _by_name(column.name, field, sobject)
    confidence, reasons = named.confidence, [named.why] * bool(named.why)
    fitting = _FITTING_TYPES.get(field.type, ())
    if choices := {text.casefold() for choice in field.choices for text in (choice.value, choice.label or "")}:
        values = [part.strip().casefold() for value, _ in column.top for part in re.split("[;,|]", value)]
        if column.type != "boolean" and values and sum(value in choices for value in values) >= len(values) / 2:
            confidence = min(confidence + 0.1, 0.99) if confidence else 0.55
            reasons.append("its values are in the picklist")
    elif column.type == field.type or column.type in fitting:
        confidence = confidence + 0.04 if confidence or column.type not in ("email", "url") else 0.5
        reasons.append(f"its values are of type {column.type}")
    elif fitting and column.type != "blank":
        confidence -= 0.25
        reasons.append(f"but its values are of type {column.type}")
    if field.length and column.max_length > field.length and field.type not in ("reference", "multipicklist"):
        confidence -= 0.05
        reasons.append(f"but some are longer than {field.length}")
    return Score(round(confidence, 2), "; ".join(reasons))
