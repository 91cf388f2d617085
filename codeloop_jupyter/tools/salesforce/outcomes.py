"""What a model is sent of an org operation's report."""

from collections.abc import Iterator
from dataclasses import replace

from ...operations.writer import OrgOutcome
from ...safety.actions import Action, Outcome
from ...salesforce.report import Report, Table, cell_text, log_excerpt
from ...text import plural
from ..base import ToolContext

# For all of a report's tables together.
_MAX_CHARACTERS = 20_000
_WITHHELD = "withheld, as share_data is false"


def for_model(action: Action, context: ToolContext) -> Action:
    """The same action, whose outcome also holds as much of its report as the model may see."""

    def run() -> Outcome:
        outcome = action.run()
        assert isinstance(outcome, OrgOutcome)
        return replace(outcome, content=_report_text(outcome.report, context.shares_data))

    return replace(action, run=run)


def _report_text(report: Report, shares_data: bool) -> str:
    tables = {name: table for name, table in report.tables.items() if table.rows}
    lines = []
    for name, table in tables.items():
        lines.append(f"{name} ({plural(len(table.rows), 'row')}):")
        if table.private and not shares_data:
            shapes = [_shape(table, index) for index, column in enumerate(table.columns) if column in table.private]
            lines.append(f"[Values {_WITHHELD}: {', '.join(shapes)}]")
            table = table.without_private()
        if table.columns:
            lines += _table_lines(table, _MAX_CHARACTERS // len(tables))
    if report.text:
        lines.append(log_excerpt(report.text) if shares_data else f"[The log is {_WITHHELD}.]")
    lines += report.notes
    return "\n".join(line for line in lines if line)


def _shape(table: Table, index: int) -> str:
    values = [row[index] for row in table.rows if row[index] not in (None, "")]
    kind = type(values[0]).__name__ if values else "empty"
    return f"{table.columns[index]} ({kind}, {len(values):,} filled)"


def _table_lines(table: Table, room: int) -> Iterator[str]:
    """The header, the first row, and as many more as there is room for."""
    yield " | ".join(table.columns)
    for count, row in enumerate(table.rows):
        line = " | ".join(map(cell_text, row))
        room -= len(line) + 1
        if room < 0 and count > 0:
            yield f"[{plural(len(table.rows) - count, 'more row')} left out]"
            return
        yield line
