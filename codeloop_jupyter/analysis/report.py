"""A review's result, as text, HTML, JSON and SARIF."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import PurePath
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from ..text import plural
from ..version import __version__
from .findings import RULES, SEVERITIES, Finding
from .markup import Result, badge, folded, heading, muted, plain, shortened, table

if TYPE_CHECKING:
    import pandas

FORMAT_VERSION = 1
_COLOURS = {"high": "#c62828", "medium": "#a85f00", "low": "#607080"}
_SARIF_LEVELS = {"high": "error", "medium": "warning", "low": "note"}


@dataclass(frozen=True, repr=False)
class Review(Result):
    # The most severe first.
    findings: tuple[Finding, ...]
    files: int

    @property
    def summary(self) -> str:
        counts = Counter(finding.severity for finding in self.findings)
        split = ", ".join(f"{counts[severity]:,} {severity}" for severity in SEVERITIES if counts[severity])
        files = plural(self.files, "file")
        return f"{plural(len(self.findings), 'finding')} in {files}: {split}" if split else f"No findings in {files}"

    def text(self, limit: int = 50) -> str:
        return "\n".join([*shortened([_lines(finding) for finding in self.findings], limit), self.summary])

    def html(self) -> str:
        counts = Counter(finding.rule for finding in self.findings).most_common()
        by_rule = table(("Rule", "Findings"), ((plain(rule), f"{count:,}") for rule, count in counts))
        listed = table(("Severity", "Place", "Finding"), map(_row, self.findings))
        return heading(self.summary) + (folded("By rule", by_rule) if len(self.findings) > 20 else "") + listed

    def to_dict(self) -> dict[str, Any]:
        findings = [
            vars(finding) | {"trail": [dict(vars(step)) for step in finding.trail]} for finding in self.findings
        ]
        return {"version": FORMAT_VERSION, "files": self.files, "findings": findings}

    def to_dataframe(self) -> "pandas.DataFrame":
        import pandas

        rows = [vars(finding) | {"trail": " → ".join(map(str, finding.trail))} for finding in self.findings]
        return pandas.DataFrame(rows, columns=list(Finding.__dataclass_fields__))

    def to_sarif(self) -> dict[str, Any]:
        rules = [{"id": name, "shortDescription": {"text": text}} for name, text in RULES.items()]
        run = {
            "tool": {"driver": {"name": "CodeLoop", "version": __version__, "rules": rules}},
            "columnKind": "unicodeCodePoints",
            "results": list(map(_sarif_result, self.findings)),
        }
        return {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}


def _lines(finding: Finding) -> str:
    trail = f"\n  {' → '.join(map(str, finding.trail))}" if finding.trail else ""
    place = f"{finding.path}:{finding.line}:{finding.column}"
    return f"{place}  {finding.severity}  {finding.rule}\n  {finding.reason}{trail}\n  Fix: {finding.fix}"


def _row(finding: Finding) -> tuple[str, ...]:
    name = plain(f"{finding.path.rpartition('/')[2]}:{finding.line}")
    trail = " → ".join(f"<code>{plain(step)}</code>" for step in finding.trail)
    fix = re.sub("`(.+?)`", r"<code>\1</code>", plain(f"Fix: {finding.fix}"))
    details = (f"<b>{plain(finding.rule)}</b>", plain(finding.reason), trail, muted(fix))
    title = plain(finding.path).replace("<span>$</span>", "$")
    place = f'<span title="{title}" style="white-space:nowrap">{name}</span>'
    return badge(finding.severity, _COLOURS[finding.severity]), place, "<br>".join(filter(None, details))


def _sarif_place(path: str, line: int, column: int = 1) -> dict[str, Any]:
    uri = PurePath(path).as_uri() if PurePath(path).is_absolute() else quote(path, errors="surrogateescape")
    return {
        "physicalLocation": {"artifactLocation": {"uri": uri}, "region": {"startLine": line, "startColumn": column}}
    }


def _sarif_result(finding: Finding) -> dict[str, Any]:
    result: dict[str, Any] = {
        "ruleId": finding.rule,
        "ruleIndex": list(RULES).index(finding.rule),
        "level": _SARIF_LEVELS[finding.severity],
        "message": {"text": f"{finding.reason} {finding.fix}"},
        "locations": [_sarif_place(finding.path, finding.line, finding.column)],
    }
    if finding.trail:
        steps = [{"location": _sarif_place(s.path, s.line) | {"message": {"text": s.what}}} for s in finding.trail]
        result["codeFlows"] = [{"threadFlows": [{"locations": steps}]}]
    return result
