"""usage."""

from argparse import ArgumentParser
from dataclasses import asdict

from ..agent.cost.prices import dollars
from ..agent.cost.usage_log import Spending, spending
from ..errors import UsageError
from ..events import Listing, Notice
from ..installing import install_command
from ..safety.journal import run_name
from ..safety.store import open_store
from ..text import plural
from .base import MAX_DAYS, Call, Command, Done, days_ago, local_time, positive_number

_COUNTS = ("Requests", "Tokens in", "of them cached", "Tokens out", "Cost")


def _arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--days", type=positive_number, default=30, help="how far back to count (30)")
    parser.add_argument("--all", action="store_true", help="count every workspace")
    parser.add_argument("--limit", type=positive_number, default=10, help="how many runs to list (10)")


def _usage(call: Call) -> Done:
    days = call.arguments.days
    if days > MAX_DAYS:
        raise UsageError(f"--days takes a number up to {MAX_DAYS:,}.")
    with call.session.work("usage", call.flags, call.front_end, access="look") as context:
        root = None if call.arguments.all else context.gate.workspace.root
        models, runs = spending(open_store(), root, days_ago(days), call.arguments.limit)
        where = f"{root or 'every workspace'}, last {plural(days, 'day')}"
        total, total_text = _total_cost(models)
        if models:
            rows = tuple((f"{model.provider}:{model.model}", *_cells(model)) for model in models)
            context.front_end.show(Listing(f"Usage in {where}. Cost: {total_text}", ("Model", *_COUNTS), rows))
            rows = tuple((run_name(run), local_time(at)[:16], spent.model, *_cells(spent)) for run, at, spent in runs)
            context.front_end.show(Listing("Latest runs", ("Run", "When", "Model", *_COUNTS), rows))
        else:
            context.front_end.show(Notice(f"No model has been asked in {where}."))
        notes = _notes(models)
        if notes:
            context.front_end.show(Notice(" ".join(notes)))
    listed = [{"run_id": run_name(run), "at": at, **asdict(spent)} for run, at, spent in runs]
    return Done({"days": days, "cost": total, "models": list(map(asdict, models)), "runs": listed})


def _total_cost(models: list[Spending]) -> tuple[float | None, str]:
    """The total, which is unknown where one model's price is, and the words for it."""
    known = [model.cost for model in models if model.cost is not None]
    if len(known) == len(models):
        return sum(known), dollars(sum(known))
    if any(known):
        return None, f"at least {dollars(sum(known))}"
    return None, dollars(None)


def _cells(spent: Spending) -> tuple[str, ...]:
    about = "~" if spent.estimated else ""
    cost = dollars(spent.cost)
    if spent.cost and (spent.estimated or spent.priced_as):
        cost = f"~{cost}"
    return (
        f"{spent.requests:,}",
        f"{about}{spent.input_tokens:,}",
        f"{spent.cache_read_tokens:,}",
        f"{about}{spent.output_tokens:,}",
        cost,
    )


def _notes(models: list[Spending]) -> list[str]:
    notes = [
        f"{model.model} is not on the price list yet, and is priced as {model.priced_as}."
        for model in models
        if model.priced_as
    ]
    notes += [f"No price is known for {model.model}." for model in models if model.cost is None]
    if notes:
        notes.append(f"`{install_command('--upgrade', 'genai-prices')}` gets newer prices.")
    if any(model.estimated for model in models):
        notes.append("Tokens with ~ include replies that were broken off or that the server did not count.")
    return notes


COMMANDS = (Command("usage", "Show the tokens used, and their cost at list prices", _usage, _arguments),)
