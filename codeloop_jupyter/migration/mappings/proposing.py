"""Proposes a mapping from a profile and a describe. What it cannot tell, it asks."""

import re
from collections import defaultdict
from collections.abc import Sequence

from rapidfuzz import fuzz, process

from ...errors import UsageError
from ..describe import NUMBER_TYPES, Describe, OrgField
from ..engines.duck import DuckDB
from ..excerpts import quoted
from ..names import folded, words_of
from ..patterns import FALSE_WORDS, SPACE, TRUE_WORDS
from ..profiled import ColumnProfile
from ..profiling import profile
from ..reading import Table
from .model import SOURCE_KEY, Lookup, Mapping, Reading, Rule
from .scoring import Score, looks_like_own_id, score

_LEAST_CONFIDENCE = 0.5
_MAX_VALUES_MAPPED = 500


def _spelling(choice: str) -> str:
    """Without case, and without the gaps between letters. The marks in A+, <10 and 1-5 have a meaning."""
    return re.sub(r"(?<=[^\W\d])[\s_-]+(?=[^\W\d])|(?<=\D)\s+|\s+(?=\D)", "", choice).casefold()


def _assigned(
    columns: Sequence[ColumnProfile], fields: Sequence[OrgField], sobject: str
) -> dict[str, tuple[OrgField, Score]]:
    """By column. The surest pairs choose first, and a field takes one column."""
    scored = [(column.name, field, score(column, field, sobject)) for column in columns for field in fields]
    chosen: dict[str, tuple[OrgField, Score]] = {}
    taken: set[str] = set()
    for name, field, found in sorted(scored, key=lambda entry: -entry[2].confidence):
        if found.confidence >= _LEAST_CONFIDENCE and name not in chosen and field.name not in taken:
            chosen[name] = field, found
            taken.add(field.name)
    return chosen


class _Proposal:
    def __init__(self, table: Table, describe: Describe, parents: Sequence[Mapping]) -> None:
        self._table, self._describe, self._profile = table, describe, profile(table)
        self._parents = {parent.object.lower(): parent.external_id or SOURCE_KEY for parent in parents}
        self._duck = DuckDB()
        self._questions: list[tuple[str, str]] = []
        self._external: str | None = None

    def _ask(self, words: str, values: Sequence[str] = ()) -> None:
        self._questions.append((words, ", ".join(values[:10]) + ", …" * (len(values) > 10)))

    def _values(self, column: ColumnProfile) -> list[str]:
        view = self._duck.attach(self._table)
        sql = f"SELECT {view.cell(column.name)} FROM {view.sql} GROUP BY 1 ORDER BY count(*) DESC, 1"
        sql += f" LIMIT {_MAX_VALUES_MAPPED}"
        return [text for (value,) in self._duck.fetch(sql) if (text := (value or "").strip(SPACE))]

    def _key(self) -> list[str]:
        rows, keys = self._profile.rows, self._profile.candidate_keys
        # A key with a few repeats or blanks is still the key. `prepare` rejects those rows.
        for column in self._profile.columns:
            if looks_like_own_id(column.name, self._describe.name) and column.distinct >= 0.6 * rows:
                return [column.name]
        if keys:
            self._ask(f"{' + '.join(keys[0])} is taken as the key, only since it is unique.")
        return keys[0] if keys else []

    def _lookup(self, column: ColumnProfile, field: OrgField) -> Lookup | None:
        targets = field.reference_to or []
        if column.type == "id" or not targets:
            return None
        parent = "User" if "User" in targets else targets[0]
        if parent == "RecordType":
            names = {info.name.casefold() for info in self._describe.record_type_infos or ()}
            named = not column.top or any(value.strip().casefold() in names for value, _ in column.top)
            return Lookup(object=parent, by="Name" if named else "DeveloperName")
        if column.type == "email":
            return Lookup(object=parent, by="Username" if "username" in folded(column.name) else "Email")
        coded = any("9" in shape for shape, _ in column.patterns[:1]) or not column.patterns
        if parent == "User" or "name" in words_of(column.name).split() or not coded:
            return Lookup(object=parent, by="Name")
        known = self._parents | {self._describe.name.lower(): self._external or SOURCE_KEY}
        if parent.lower() not in known:
            self._ask(f"{field.name} finds its {parent} by the id table. Or set lookup.by to an external id.")
        return Lookup(object=parent, by=known.get(parent.lower(), SOURCE_KEY))

    def _picklist(self, rule: Rule, column: ColumnProfile, field: OrgField) -> None:
        values = self._values(column)
        known = {choice.value.casefold() for choice in field.choices}
        if field.type == "multipicklist":
            unknown = "".join(value for value in values if value.casefold() not in known)
            rule.split = None if ";" in unknown else next((mark for mark in ",|" if mark in unknown), None)
            values = list(
                dict.fromkeys(p.strip() for value in values for p in value.split(rule.split or ";") if p.strip())
            )
        choices: dict[str, set[str]] = defaultdict(set)
        for choice in field.choices:
            for text in (choice.label or choice.value, choice.value):
                choices[_spelling(text)].add(choice.value)
        strangers = []
        for value in (value for value in values if value.casefold() not in known):
            if len(same := choices.get(_spelling(value), set())) == 1:
                (rule.values[value],) = same
            else:
                # Only a hint, since Inactive is as near to Active as a slip is.
                near = process.extractOne(_spelling(value), list(choices), scorer=fuzz.ratio, score_cutoff=85)
                strangers.append(quoted(value) + (f" (near {min(choices[near[0]])})" if near else ""))
        if strangers:
            fate = "rejected" if field.restricted_picklist else "stored as they are"
            self._ask(
                f"{field.name}: values that are not in the picklist will be {fate}, unless you map them.", strangers
            )

    def _rule(self, column: ColumnProfile, field: OrgField, found: Score) -> Rule:
        rule = Rule(
            column=column.name, type=field.type, required=field.required, confidence=found.confidence, why=found.why
        )
        if field.type == "reference":
            rule.lookup = self._lookup(column, field)
        elif field.choices:
            self._picklist(rule, column, field)
        elif field.type == "boolean":
            if strangers := [quoted(v) for v in self._values(column) if v.lower() not in (*TRUE_WORDS, *FALSE_WORDS)]:
                self._ask(f"{field.name}: map these to true or false, under values.", strangers)
        elif field.type in NUMBER_TYPES and column.decimal:
            rule.decimal = "." if column.decimal == "." else "," if column.decimal == "," else None
            if not rule.decimal:
                self._ask(f'{field.name}: the decimal mark is {column.decimal}. Set decimal to "." or ",".')
        elif field.type in ("date", "datetime"):
            if column.date_order in ("DMY", "MDY"):
                rule.date_format = [column.date_order]
            elif column.date_order:
                self._ask(f"{field.name}: the date order is {column.date_order}. Set date_format to DMY or MDY.")
            if field.type == "datetime" and not all(re.search(r":99.*[A+-]", shape) for shape, _ in column.patterns):
                self._ask(f"{field.name}: its times name no zone. Set time_zone, such as Europe/London or UTC.")
        return rule

    def mapping(self) -> Mapping:
        describe, columns, key = self._describe, self._profile.columns, self._key()
        own_id = self._profile[key[0]] if len(key) == 1 and looks_like_own_id(key[0], describe.name) else None
        updating = bool(own_id and own_id.type == "id" and folded(own_id.name) == "id")
        fields = [f for f in describe.fields if (f.updateable if updating else f.createable) and f.type != "id"]
        chosen = _assigned([column for column in columns if not (updating and column is own_id)], fields, describe.name)
        externals = sorted((field for field in fields if field.external_id), key=lambda field: not field.unique)
        free = [field for field in externals if field not in [taken for taken, _ in chosen.values()]]
        if own_id and updating:
            chosen[own_id.name] = OrgField(name="Id", type="id"), Score(0.9, "its values are record ids")
            self._ask(
                "The ids are taken to be this org's, so the operation is update. If not, map them to an external id."
            )
        elif own_id and free and not (own_id.name in chosen and chosen[own_id.name][0].external_id):
            chosen[own_id.name] = free[0], Score(0.8 if len(free) == 1 else 0.6, "the source's key, and an external id")
        self._external = next((f.name for name, (f, _) in chosen.items() if f.external_id and [name] == key), None)
        if not chosen:
            raise UsageError(f"No column of {self._table.name} looks like a field of {describe.name}.")
        mapping = Mapping(
            object=describe.name,
            operation="update" if updating else "upsert" if self._external else "insert",
            external_id=self._external,
            key=key,
            read=Reading(**self._table.options),
            fields={chosen[c.name][0].name: self._rule(c, *chosen[c.name]) for c in columns if c.name in chosen},
        )
        if lacking := [
            field.name for field in fields if field.required and field.name not in mapping.fields and not updating
        ]:
            self._ask(f"Required, and not mapped: {', '.join(lacking)}.")
        if unused := [column.name for column in columns if column.name not in chosen and column.name not in key]:
            self._ask(f"Columns with no field: {', '.join(unused)}.")
        if not key:
            self._ask("No column identifies a row. Set key, which `load` needs.")
        for question in self._questions:
            mapping.ask(*question)
        return mapping


def propose_mapping(table: Table, describe: Describe, parents: Sequence[Mapping] = ()) -> Mapping:
    return _Proposal(table, describe, parents).mapping()
