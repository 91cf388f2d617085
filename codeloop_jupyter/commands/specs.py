"""spec, plan, tasks and start-task."""

import functools
from argparse import ArgumentParser
from dataclasses import asdict

from ..agent.specs import folders
from ..agent.task import run_task
from ..errors import RefusedError, UsageError
from ..events import Notice
from ..redaction import redact
from ..safety.workspace import Workspace
from ..tools.textfile import TextFile
from .base import Call, Command, Done


def _require(workspace: Workspace, feature: str, kind: str) -> str:
    path = folders.document(feature, kind)
    if not workspace.resolve(path).is_file():
        command = f"spec --name {feature} DESCRIPTION" if kind == "spec" else f"{kind} {feature}"
        raise UsageError(f"There is no {path} yet. `codeloop {command}` writes it.")
    return path


def _feature_and_words(workspace: Workspace, name: str | None, prose: str) -> tuple[str, str]:
    """A first word that names a feature picks it. A lone word is meant to."""
    first, rest = [*prose.split(None, 1), "", ""][:2]
    is_feature = not rest or f"{folders.FOLDER}/" in first or folders.match(first, folders.features(workspace))
    if name is None and first and is_feature:
        return folders.find(workspace, first), rest
    return folders.find(workspace, name), prose


def _write(kind: str, call: Call) -> Done:
    from ..agent.specs.workflow import Writing

    workspace, words = call.session.configure(call.flags).workspace, " ".join(call.arguments.words).strip()
    if kind == "spec":
        if not words:
            raise UsageError("Describe the feature, for example: spec export the report as CSV")
        feature = folders.new_name(workspace, words, call.arguments.name)
    else:
        feature, words = _feature_and_words(workspace, call.arguments.name, words)
        if words.startswith("--"):
            raise UsageError(f"Flags come before the feature's name: {kind} {words.split()[0]} … {feature}")
        _require(workspace, feature, "spec" if kind == "plan" else "plan")
    title = f"{kind} {feature}" + f": {words}" * bool(words)
    result = run_task(call.session, title, call.flags, call.front_end, carry=Writing(feature, kind, words).carry)
    return Done(asdict(result) | {"feature": feature, "path": folders.document(feature, kind)}, 0 if result.ok else 1)


def _start_task(call: Call) -> Done:
    from ..agent.specs import checklist
    from ..agent.specs.workflow import Doing

    given = call.arguments.words
    selector = given[-1] if len(given) == 2 or (given and checklist.SELECTOR.fullmatch(given[-1])) else None
    names = [*given[: -1 if selector else None], *filter(None, [call.arguments.name])]
    if len(names) > 1:
        raise UsageError("start-task takes a feature and a task's id, both optional: start-task csv-export T003")
    with call.session.work("start-task", call.flags, call.front_end, access="look") as context:
        feature = folders.find(context.gate.workspace, names[0] if names else None)
        path = _require(context.gate.workspace, feature, "tasks")
        try:
            task = checklist.choose(checklist.read_tasks(TextFile(context, path).text), selector, path)
        except RefusedError as error:
            raise UsageError(f"{error}.") from None
        if task is None:
            context.front_end.show(Notice(f"Every task in {path} is done."))
            return Done({"feature": feature, "path": path, "task": None, "ticked": False})
    doing = Doing(feature, task)
    title = f"start-task {feature}: {redact(task.text)}"
    result = run_task(call.session, title, call.flags, call.front_end, carry=doing.carry)
    data = asdict(result) | {"feature": feature, "path": path, "task": task.id, "ticked": doing.is_ticked}
    return Done(data, 0 if result.ok else 1)


def _arguments(shown_as: str, name_help: str, parser: ArgumentParser) -> None:
    parser.add_argument("words", metavar=shown_as, nargs="*")
    parser.add_argument("--name", help=name_help)


_LATEST = "the feature's name or number (the one that changed last)"
_NEW = "the folder under specs/ (the next number, and a few words of the description)"

COMMANDS = (
    *(
        Command(
            kind,
            summary,
            functools.partial(_write, kind),
            functools.partial(_arguments, shown_as, name_help),
            takes_prose=True,
        )
        for kind, summary, shown_as, name_help in (
            ("spec", "Write a feature's specification, specs/NAME/spec.md", "DESCRIPTION", _NEW),
            ("plan", "Write a feature's plan.md from its specification", "[FEATURE] WISHES", _LATEST),
            ("tasks", "Write a feature's tasks.md checklist from its plan", "[FEATURE] WISHES", _LATEST),
        )
    ),
    Command(
        "start-task",
        "Carry out a feature's next task, or the one named, and tick it",
        _start_task,
        functools.partial(_arguments, "[FEATURE] TASK", _LATEST),
    ),
)
