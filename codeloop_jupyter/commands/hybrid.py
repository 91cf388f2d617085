"""hybrid."""

from dataclasses import asdict
from typing import Any

from ..quoting import with_quoted_mentions
from ..redaction import redact
from .base import Call, Command, Done, status_of

_STEP_FIELDS = ("path", "instruction", "route", "reason", "status", "written_by", "note")


def _redacted_fields(item: object, *names: str) -> dict[str, Any]:
    values = {name: getattr(item, name) for name in names}
    return values | {name: redact(value) for name, value in values.items() if isinstance(value, str)}


def _hybrid(call: Call) -> Done:
    from ..agent.hybrid.flow import run_hybrid

    task = with_quoted_mentions(" ".join(call.arguments.task))
    result, hybrid = run_hybrid(call.session, task, call.flags, call.front_end)
    record = hybrid.record
    data = asdict(result) | {
        "verdict": record.verdict,
        "steps": [_redacted_fields(step, *_STEP_FIELDS) for step in record.steps],
        "checks": [_redacted_fields(check, "name", "status", "summary") for check in record.checks],
        "issues": [_redacted_fields(issue, "path", "problem", "blocking") for issue in record.issues],
        "costs": None,
    }
    if hybrid.report:
        data["costs"] = asdict(hybrid.report)
    return Done(data, status_of(result.ok), result)


COMMANDS = (
    Command(
        "hybrid",
        "Have a strong model plan and review a task, and a local one write it",
        _hybrid,
        lambda parser: parser.add_argument("task", metavar="TASK", nargs="*"),
        takes_prose=True,
    ),
)
