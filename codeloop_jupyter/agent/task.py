"""A task from start to end: choose the model, get consent, run the loop or the single-shot edit, report."""

from collections.abc import Callable
from dataclasses import dataclass

from .. import providers, tools
from ..errors import BudgetError, CodeLoopError, RefusedError, StoppedError, UsageError
from ..events import Answer, Event, FrontEnd, Notice, Question, RunEnded, RunStarted, RunStatus, TaskGiven
from ..messages import AssistantMessage, Image, ToolResults, UserMessage
from ..providers import Capabilities, Provider
from ..redaction import MARKER, redact
from ..safety import grants
from ..safety.journal import run_name
from ..settings import Settings
from ..text import plural
from ..tools import ToolContext
from .conversation import Conversation
from .cost.meter import Meter, ModelUsage
from .cost.prices import may_be_a_proxy, runs_elsewhere
from .run import Ending, Run
from .session import Flags, Session
from .strategy import carry_out
from .trace import Trace

MAX_TASK_CHARACTERS = 200_000
_ENDINGS = {"done": "Done.", "answered": "", "stopped": "Stopped.", "failed": ""}


@dataclass(frozen=True)
class Result:
    """What a run came to."""

    status: RunStatus
    # The model's final report or answer.
    report: str
    # The name to give `codeloop revert`.
    run_id: str
    # Workspace paths of the files that changed.
    changed: tuple[str, ...]
    # The run reached its end, and nothing was denied on the way.
    ok: bool
    # Tokens, for each model that was asked.
    usage: tuple[ModelUsage, ...] = ()


def run_task(
    session: Session,
    task: str,
    flags: Flags,
    front_end: FrontEnd,
    *,
    continues: bool = True,
    images: tuple[Image, ...] = (),
    carry: Callable[[Run, str], Ending] | None = None,
    opener: Callable[[ToolContext], tuple[Provider, Capabilities]] | None = None,
) -> Result:
    """A workflow may give its own way to `carry` the task out, and its own `opener` of the run's first model."""
    task = task.strip().encode(errors="replace").decode()
    if not task:
        raise UsageError("There is no task. Write what you want done, for example: fix the failing test in test_app.py")
    if len(task) > MAX_TASK_CHARACTERS:
        raise UsageError(
            f"A task may have {MAX_TASK_CHARACTERS:,} characters. Put long material in a file and name it."
        )
    trace = Trace(front_end)
    with session.work(task, flags, trace) as context:
        meter = Meter(context.gate)
        provider, capabilities = (
            opener(context) if opener else open_provider(context, context.settings, context.setting_sources)
        )
        try:
            conversation = _conversation(session, context, task, continues)
            tools.load_first(context, frozenset(session.tool_groups.get(conversation.id, ())))
            session.tool_groups[conversation.id] = context.groups
            run = Run(provider, capabilities, conversation, context.gate, context, trace, meter)
            _announce(run)
            run.history()  # Also where a workflow never reads it, so that what it adds is marked as data or not.
            conversation.add(UserMessage(task, images))
            return _see_through(session, run, task, lambda: carry(run, task) if carry else carry_out(run, task))
        finally:
            for used in {provider, *meter.providers()}:
                used.close()


def _see_through(session: Session, run: Run, task: str, carry: Callable[[], Ending]) -> Result:
    try:
        try:
            ending = carry()
        except BudgetError as error:
            ending = Ending("budget", warning=str(error))
        session.offer_reload(run.gate)
    except (StoppedError, KeyboardInterrupt):
        ending = Ending("stopped")
    except CodeLoopError:
        _finish(run, task, Ending("failed"))  # Its changes so far still need their undo line.
        raise
    return _finish(run, task, ending)


def open_provider(context: ToolContext, settings: Settings, sources: dict[str, str]) -> tuple[Provider, Capabilities]:
    """Choose a model and get it ready, with the user's consent to a remote host that they did not choose."""
    provider = providers.choose(settings)
    _confirm_host(context, provider, sources)
    capabilities = provider.open(_AuditedQuestions(context))
    _confirm_host(context, provider, sources)  # Only now may it be known that a local server forwards to a remote one.
    if runs_elsewhere(provider.name, provider.model, provider.remote_host):
        context.remote_model = True
    elif may_be_a_proxy(provider.name):
        _name_idle_limits(context, provider)
    return provider, capabilities


def _name_idle_limits(context: ToolContext, provider: Provider) -> None:
    """An alias hides a hosted model, and its user would go on relying on limits that do nothing."""
    settings = context.settings
    idle = ["share_data=false"] * (not settings.share_data and context.shares_data)
    idle += ["budget"] * bool(settings.budget)
    if idle:
        text = (
            f"{provider.model} is served from this machine, so it is not held to {' or '.join(idle)}. "
            "If that server forwards to a hosted model, use the hosted model's own name."
        )
        context.front_end.show(Notice(text, "warning"))


class _AuditedQuestions(FrontEnd):
    """Lets a provider ask for a key or a download, with the answer logged like any other."""

    def __init__(self, context: ToolContext) -> None:
        super().__init__(context.front_end.stop)
        self._context = context

    def show(self, event: Event) -> None:
        self._context.front_end.show(event)

    def ask(self, question: Question) -> Answer:
        return self._context.gate.ask(question, "consent", [("provider", question.title)])


def _confirm_host(context: ToolContext, provider: Provider, sources: dict[str, str]) -> None:
    host = provider.remote_host
    source = sources.get("base_url") or sources.get("provider")
    chosen_by_user = source not in (None, "workspace file") and sources.get("model") != "workspace file"
    if host is None or chosen_by_user:
        return
    why = provider.chosen_because if source is None else "this workspace's codeloop.toml names it"
    question = Question(
        f"Send this workspace's code to {host}?",
        explanation=f"CodeLoop picked {provider.name} because {why}. Tasks, and files that it reads, go there.",
        approve_label="Send",
        reject_label="Cancel",
    )
    if not grants.ask_once(context.gate, "remote-host", host, question):
        raise RefusedError(
            f"Nothing was sent to {host}. Choose it with --provider {provider.name}, or choose a local provider."
        )


def _conversation(session: Session, context: ToolContext, task: str, continues: bool) -> Conversation:
    workspace = context.gate.workspace
    conversation = session.conversations.get(workspace) if continues else None
    if conversation is None or not conversation.exists():
        conversation = Conversation.begin(context.gate.journal.store, workspace, session.host.notebook(), task)
    if continues:
        session.conversations[workspace] = conversation
    conversation.answer_open_calls("the run ended before this call finished")
    context.has_seen_redactions = any(
        MARKER in result.content
        for message in conversation.messages
        if isinstance(message, ToolResults)
        for result in message.results
    )
    return conversation


def _announce(run: Run) -> None:
    settings = run.context.settings
    run.trace.show(
        RunStarted(
            run_id=run_name(run.gate.run),
            workspace=str(run.gate.workspace.root),
            provider=run.provider.name,
            model=run.provider.model,
            chosen_because=run.provider.chosen_because,
            capabilities=run.capabilities.names(),
            tools=sum(spec.name != "load_tools" for spec in run.tools()),
            approval=settings.approval,
            bash=any(spec.name == "bash" for spec in run.tools()),
            max_iterations=settings.max_iterations,
        )
    )


def _finish(run: Run, task: str, ending: Ending) -> Result:
    run.conversation.answer_open_calls("the user stopped the run before this call finished")
    if run.partial_text.strip():
        run.conversation.add(AssistantMessage(f"{run.partial_text}\n[This reply was broken off.]"))
    name = run_name(run.gate.run)
    changed = tuple(dict.fromkeys(entry.path for entry in run.gate.entries()))
    undo = f"{plural(len(changed), 'file')} changed; `codeloop revert {name}` undoes it." if changed else ""
    run.trace.show(RunEnded(ending.status, f"{ending.warning or _ENDINGS[ending.status]} {undo}".strip()))
    run.conversation.keep("event", [TaskGiven(redact(task)), *run.trace.events])
    ok = ending.status in ("done", "answered") and not run.denials
    return Result(ending.status, redact(ending.report), name, changed, ok, run.meter.by_model())
