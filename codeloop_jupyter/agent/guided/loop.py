"""The guided loop: the model says what kind of task it is, and CodeLoop leads it through the steps for that kind."""

import re

from ...errors import MalformedReplyError, UsageError
from ...events import Notice
from ...messages import UserMessage
from ...tools import why_off
from ..context.clues import clues_in
from ..context.instructions import project_instructions
from ..context.named_files import named_files
from ..context.workspace_map import Project, discover_through_gate
from ..loop import run_loop
from ..prompts import prompt
from ..replies import UnusableReplyError
from ..run import Ending, Run
from ..single_shot.edit import announce
from ..text_calls import object_schema
from . import cell
from .ask import decide, question
from .calls import GuidedCalls, WantsToEditCodeError
from .passages import ranked_passages, shortlist
from .repair import Repair
from .whole_files import fit_in_a_reply, write_whole_files

_KINDS = ("fix_bug", "change_code", "new_file", "question", "action")
_MAP_TOKENS = 300
_BACKGROUND_TOKENS = 600
_MAX_PATHS = 100
_MAX_TRIAGE_CHARACTERS = 600
_LEANS_ON_EARLIER = re.compile(r"\b(again|instead|still|continue)\b", re.IGNORECASE)
_MAY_BE_A_QUESTION = re.compile(
    r"[?？]|(?:^|[.!] )\W*(?:please )?(?:what|why|how|where|which|who|is|are|does|do|can|explain|describe|tell"
    r"|show|list|summari[sz]e|review|compare|hi|hello|thanks)\b",
    re.IGNORECASE | re.MULTILINE,
)
_SHORT_TASK_WORDS = 12


def run_guided(run: Run, why: str) -> Ending:
    announce(run, why, "guided loop")
    task = _with_earlier_task(run)
    project = Project((), "", [], "")
    if "file_read" in run.context.loaded:
        found = discover_through_gate(run.context, task, _MAP_TOKENS)
        if found is None:
            run.denials += 1
            return Ending("failed", warning="The project was not read, so the model was not asked.")
        project = found
    try:
        return _by_kind(run, task, project)
    except (UnusableReplyError, MalformedReplyError) as error:
        return Ending("failed", warning=f"The model gave no usable reply: {str(error).rstrip('.')}.")


def _by_kind(run: Run, task: str, project: Project) -> Ending:
    if run.context.settings.mode == "ask":
        return _use_tools(run, task, project, "question")
    kind = _triage(run, task)
    if kind in ("question", "action"):
        return _use_tools(run, task, project, kind)

    number = cell.mentioned_cell(task)
    if number and _offers(run, "notebook_edit"):
        read = cell.read_cell(run, number)
        if read.status != "ok":
            return Ending("failed", warning=f"Cell {number} was not read, so the model was not asked.")
        if not cell.blames_a_file(run, task, number, read, project.files):
            return cell.change_cell(run, task, number, read)
        task = f"{task}\n\n{read.content}"
        project = discover_through_gate(run.context, task, _MAP_TOKENS) or project
    if not _offers(run, "file_write"):
        return _use_tools(run, task, project, "action")

    existing, new = _named(run, task)
    if kind == "new_file" and not (existing or new):
        new = [_new_path(run, task, project)]
    only_other_files = existing and not any(file.text for file in project.best if file.path in existing)
    is_plain_edit = kind != "fix_bug" and (existing or new) and fit_in_a_reply(run, existing)
    if is_plain_edit or only_other_files:
        return write_whole_files(run, task, existing, new, project)
    if not project.has_source:
        return _use_tools(run, task, project, "action")
    return Repair(run, task, is_bug=kind == "fix_bug").execute(project)


def _triage(run: Run, task: str) -> str:
    kinds = list(_KINDS)
    if not _MAY_BE_A_QUESTION.search(task):  # A small model takes the report of a symptom for one.
        kinds.remove("question")
    schema = object_schema(kind={"type": "string", "enum": kinds})
    message = UserMessage(question(run, task).text[:_MAX_TRIAGE_CHARACTERS])
    return str(decide(run, prompt("guided_triage"), [message], schema)["kind"])


def _use_tools(run: Run, task: str, project: Project, kind: str) -> Ending:
    background = project.summary if project.files else ""
    if kind == "question":
        clues = clues_in(task, str(run.context.workspace.root))
        relevant = [file for file in project.best if file.score or file.is_named]
        ranked = ranked_passages(relevant, clues)
        passages = shortlist(ranked, run.affordable(_BACKGROUND_TOKENS, share=0.2), ranked)
        background = "\n\n".join([background, *(passage.listing() for passage in passages)])
        if passages:
            run.trace.show(Notice(f"The model is shown {', '.join(passage.label for passage in passages)}."))
    paths = list(dict.fromkeys([*(file.path for file in project.best), *project.files[:_MAX_PATHS]]))
    calls = GuidedCalls(run, question(run, background).text, paths)
    try:
        ending = run_loop(run, calls, project_instructions(run.context, run.window))
    except WantsToEditCodeError:
        return Repair(run, task, is_bug=kind == "question").execute(project)
    # A model that only searches in circles has most likely taken the report of a bug for an order.
    can_repair = _offers(run, "file_write") and project.has_source
    if kind == "action" and ending.drift and can_repair and not run.has_acted():
        return Repair(run, task, is_bug=True).execute(project)
    return ending


def _offers(run: Run, name: str) -> bool:
    tool = run.context.loaded.get(name)
    return tool is not None and not why_off(tool, run.context.settings)


def _named(run: Run, task: str) -> tuple[list[str], list[str]]:
    try:
        return named_files(task, run.context)
    except UsageError:  # Too many, or ambiguous: the ranking still favours them.
        return [], []


def _new_path(run: Run, task: str, project: Project) -> str:
    text = prompt("guided_new_path", map=project.summary, task=task)
    schema = object_schema(path={"type": "string"})
    return str(decide(run, prompt("single_shot_system"), [question(run, text)], schema)["path"])


def _with_earlier_task(run: Run) -> str:
    """A small model copies its old answers, so it sees an earlier task only where the new one cannot stand alone."""
    task = run.task.text
    if not _leans_on_earlier(task):
        return task
    said = [message.text for message in run.history()[:-1] if isinstance(message, UserMessage)]
    # CodeLoop's own notes are in brackets.
    earlier = [text for text in said if not text.startswith("[") and not _leans_on_earlier(text)]
    if not earlier:
        return task
    return f"{earlier[-1]}\n\n{task}"


def _leans_on_earlier(task: str) -> bool:
    return len(task.split()) <= _SHORT_TASK_WORDS and _LEANS_ON_EARLIER.search(task) is not None
