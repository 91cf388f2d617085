"""A review's result, as text, HTML, JSON and SARIF."""

from collections import Counter
from dataclasses import dataclass
from pathlib import PurePath
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from ..report import Badge, Lines, Page, Row, Text, Tone
from ..text import plural
from ..version import __version__
from .findings import RULES, SEVERITIES, Finding, Step
from .report import MAX_ROWS, AnalysisReport, file_name, shortened

if TYPE_CHECKING:
    import pandas

FORMAT_VERSION = 1
_TONES: dict[str, Tone] = {"high": "bad", "medium": "warning", "low": "plain"}
_SARIF_LEVELS = {"high": "error", "medium": "warning", "low": "note"}


@dataclass(frozen=True, repr=False)
class Review(AnalysisReport):
    """The findings of a review, and the number of files that it read."""

    # The most severe first.
    findings: tuple[Finding, ...]
    files: int

    @property
    def summary(self) -> str:
        files = plural(self.files, "file")
        if not self.findings:
            return f"No findings in {files}"
        counts = Counter(finding.severity for finding in self.findings)
        by_severity = ", ".join(f"{counts[severity]:,} {severity}" for severity in SEVERITIES if counts[severity])
        return f"{plural(len(self.findings), 'finding')} in {files}: {by_severity}"

    def text(self, limit: int = 50) -> str:
        entries = [_entry(finding) for finding in self.findings]
        return "\n".join([*shortened(entries, limit), self.summary])

    def page(self, values: bool = True) -> Page:
        page = Page(self.summary)
        if len(self.findings) > 20:
            counts = Counter(finding.rule for finding in self.findings)
            page.add_table("By rule", ("Rule", "Findings"), counts.most_common(), MAX_ROWS, fold="closed")
        page.add_table("", ("Severity", "Place", "Finding"), map(_row, self.findings), MAX_ROWS)
        return page

    def to_dict(self) -> dict[str, Any]:
        findings = [
            vars(finding) | {"trail": [dict(vars(step)) for step in finding.trail]} for finding in self.findings
        ]
        return {"version": FORMAT_VERSION, "files": self.files, "findings": findings}

    def to_dataframe(self) -> "pandas.DataFrame":
        import pandas

        rows = [vars(finding) | {"trail": _trail(finding)} for finding in self.findings]
        return pandas.DataFrame(rows, columns=list(Finding.__dataclass_fields__))

    def to_sarif(self) -> dict[str, Any]:
        rules = [{"id": name, "shortDescription": {"text": text}} for name, text in RULES.items()]
        run = {
            "tool": {"driver": {"name": "CodeLoop", "version": __version__, "rules": rules}},
            "columnKind": "unicodeCodePoints",
            "results": list(map(_sarif_result, self.findings)),
        }
        return {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}


def _trail(finding: Finding) -> str:
    return " → ".join(map(str, finding.trail))


def _entry(finding: Finding) -> str:
    lines = [f"{finding.path}:{finding.line}:{finding.column}  {finding.severity}  {finding.rule}", finding.reason]
    if finding.trail:
        lines.append(_trail(finding))
    lines.append(f"Fix: {finding.fix}")
    return "\n  ".join(lines)


def _row(finding: Finding) -> Row:
    place = Text(f"{file_name(finding.path)}:{finding.line}", tooltip=finding.path)
    details = [Text(finding.rule, "strong"), Text(finding.reason)]
    if finding.trail:
        details.append(Text(_trail(finding), "code"))
    details.append(Text(f"Fix: {finding.fix}", "prose"))
    return Badge(finding.severity, _TONES[finding.severity]), place, Lines(details)


def _sarif_location(path: str, line: int, column: int = 1) -> dict[str, Any]:
    uri = PurePath(path).as_uri() if PurePath(path).is_absolute() else quote(path, errors="surrogateescape")
    region = {"startLine": line, "startColumn": column}
    return {"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}}


def _sarif_step(step: Step) -> dict[str, Any]:
    return {"location": _sarif_location(step.path, step.line) | {"message": {"text": step.what}}}


def _sarif_result(finding: Finding) -> dict[str, Any]:
    result: dict[str, Any] = {
        "ruleId": finding.rule,
        "ruleIndex": list(RULES).index(finding.rule),
        "level": _SARIF_LEVELS[finding.severity],
        "message": {"text": f"{finding.reason} {finding.fix}"},
        "locations": [_sarif_location(finding.path, finding.line, finding.column)],
    }
    if finding.trail:
        steps = [_sarif_step(step) for step in finding.trail]
        result["codeFlows"] = [{"threadFlows": [{"locations": steps}]}]
    return result
