"""hybrid."""

from dataclasses import asdict
from typing import Any

from ..redaction import redact
from .base import Call, Command, Done

_STEP_FIELDS = ("path", "instruction", "route", "reason", "status", "written_by", "note")


def _clean(item: object, *names: str) -> dict[str, Any]:
    values = {name: getattr(item, name) for name in names}
    return {name: redact(value) if isinstance(value, str) else value for name, value in values.items()}


def _hybrid(call: Call) -> Done:
    from ..agent.hybrid.flow import run_hybrid

    result, hybrid = run_hybrid(call.session, " ".join(call.arguments.task), call.flags, call.front_end)
    record = hybrid.record
    data = asdict(result) | {
        "verdict": record.verdict,
        "steps": [_clean(step, *_STEP_FIELDS) for step in record.steps],
        "checks": [_clean(check, "name", "status", "summary") for check in record.checks],
        "issues": [_clean(issue, "path", "problem", "blocking") for issue in record.issues],
        "costs": hybrid.report and asdict(hybrid.report),
    }
    return Done(data, 0 if result.ok else 1)


COMMANDS = (
    Command(
        "hybrid",
        "Have a strong model plan and review a task, and a local one write it",
        _hybrid,
        lambda parser: parser.add_argument("task", metavar="TASK", nargs="*"),
        takes_prose=True,
    ),
)
