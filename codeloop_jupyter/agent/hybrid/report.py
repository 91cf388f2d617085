"""What each model used and cost, and what LOCAL spared PRIMARY."""

from dataclasses import dataclass

from ...events import Listing
from ...messages import Usage
from ..context import tokens
from ..cost.meter import cost
from ..cost.prices import dollars
from ..run import Run
from .models import label
from .record import Record, Step


@dataclass(frozen=True)
class Bill:
    """What one of the two models used."""

    role: str
    model: str
    requests: int
    input_tokens: int
    output_tokens: int
    # US dollars. None where no price is known.
    cost: float | None


@dataclass(frozen=True)
class Report:
    """What both used, and what LOCAL saved."""

    models: tuple[Bill, ...]
    # Of the tokens that were generated, without those of LOCAL's refused drafts.
    share_off_primary: float
    estimated_saving: float | None


def _bill(role: str, run: Run) -> Bill:
    requests, total = run.meter.requests(run.provider), run.meter.tokens(run.provider)
    return Bill(role, label(run), len(requests), total.input_tokens, total.output_tokens, cost(run.provider, *requests))


def _spared(step: Step) -> Usage:
    """PRIMARY would have written only the changed part, where LOCAL may have written the whole file."""
    assert step.spared
    edit = tokens.of_text("\n".join(step.diff.hunks)) if step.diff else step.spared.output_tokens
    return Usage(step.spared.input_tokens, min(step.spared.output_tokens, edit))


def report(primary: Run, local: Run | None, record: Record) -> Report:
    bills = [_bill("PRIMARY", primary)]
    local_cost: float | None = 0.0
    if local:
        bills.append(_bill("LOCAL", local))
        local_cost = bills[-1].cost
    kept = sum(step.spared.output_tokens for step in record.steps if step.spared)
    share = kept / max(bills[0].output_tokens + kept, 1)
    spared = cost(primary.provider, *(_spared(step) for step in record.steps if step.spared))
    if spared is None or local_cost is None:
        return Report(tuple(bills), share, None)
    return Report(tuple(bills), share, spared - local_cost)


def as_listing(report: Report, record: Record) -> Listing:
    rows = tuple(
        (b.role, b.model, f"{b.requests:,}", f"{b.input_tokens:,}", f"{b.output_tokens:,}", dollars(b.cost))
        for b in report.models
    )
    drafted = [step.written_by for step in record.steps if step.written_by]
    saving = report.estimated_saving
    amount = dollars(saving)
    if saving and saving < 0:
        amount = f"−{dollars(-saving)}"
    lines = (
        f"LOCAL wrote {drafted.count('local')} of {len(drafted)} drafts. "
        f"{report.share_off_primary:.0%} of the generated tokens stayed off PRIMARY.",
        f"Estimated saving against PRIMARY alone: {amount}.",
    )
    return Listing("", ("Role", "Model", "Requests", "Tokens in", "Tokens out", "Cost"), rows, "\n".join(lines))
