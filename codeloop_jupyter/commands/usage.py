"""usage."""

from argparse import ArgumentParser
from dataclasses import asdict
from datetime import UTC, datetime, timedelta

from ..agent.cost.prices import dollars
from ..agent.cost.usage_log import Spending, spending
from ..errors import UsageError
from ..events import Listing, Notice
from ..safety.journal import run_name
from ..safety.store import open_store
from ..text import plural
from .base import Call, Command, Done, local_time, positive_number

_COUNTS = ("Requests", "Tokens in", "of them cached", "Tokens out", "Cost")
_MAX_DAYS = 36_500


def _arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--days", type=positive_number, default=30, help="how far back to count (30)")
    parser.add_argument("--all", action="store_true", help="count every workspace")
    parser.add_argument("--limit", type=positive_number, default=10, help="how many runs to list (10)")


def _usage(call: Call) -> Done:
    days = call.arguments.days
    if days > _MAX_DAYS:
        raise UsageError(f"--days takes a number up to {_MAX_DAYS:,}.")
    since = (datetime.now(UTC) - timedelta(days=days)).isoformat(timespec="milliseconds")
    with call.session.work("usage", call.flags, call.front_end, access="look") as context:
        root = None if call.arguments.all else context.gate.workspace.root
        models, runs = spending(open_store(), root, since, call.arguments.limit)
        where = f"{root or 'every workspace'}, last {plural(days, 'day')}"
        known = [model.cost for model in models if model.cost is not None]
        total = sum(known) if len(known) == len(models) else None
        if not models:
            context.front_end.show(Notice(f"No model has been asked in {where}."))
        else:
            rows = tuple((f"{model.provider}:{model.model}", *_cells(model)) for model in models)
            at_least = dollars(total) if total is not None or not any(known) else f"at least {dollars(sum(known))}"
            context.front_end.show(Listing(f"Usage in {where}. Cost: {at_least}", ("Model", *_COUNTS), rows))
            rows = tuple((run_name(run), local_time(at)[:16], s.model, *_cells(s)) for run, at, s in runs)
            context.front_end.show(Listing("Latest runs", ("Run", "When", "Model", *_COUNTS), rows))
            for note in _notes(models):
                context.front_end.show(Notice(note))
    listed = [{"run_id": run_name(run), "at": at, **asdict(spent)} for run, at, spent in runs]
    return Done({"days": days, "cost": total, "models": list(map(asdict, models)), "runs": listed})


def _cells(spent: Spending) -> tuple[str, ...]:
    about = "~" * spent.estimated
    cost = "~" * bool(spent.cost and (spent.estimated or spent.priced_as)) + dollars(spent.cost)
    sent, written = f"{about}{spent.input_tokens:,}", f"{about}{spent.output_tokens:,}"
    return f"{spent.requests:,}", sent, f"{spent.cache_read_tokens:,}", written, cost


def _notes(models: list[Spending]) -> list[str]:
    notes = [f"{m.model} is not on the price list yet, and is priced as {m.priced_as}." for m in models if m.priced_as]
    notes += [f"No price is known for {model.model}." for model in models if model.cost is None]
    if notes:
        notes.append("`pip install -U genai-prices` gets newer prices.")
    if any(model.estimated for model in models):
        notes.append("Tokens with ~ include replies that were broken off or that the server did not count.")
    return [" ".join(notes)] if notes else []


COMMANDS = (Command("usage", "Show the tokens used, and their cost at list prices", _usage, _arguments),)
