"""Every command. The line magic, the chat's slash commands and the CLI all read this table."""

from . import history, running, setup

COMMANDS = {
    command.name: command
    for command in (
        running.RUN,
        running.TOOLS,
        running.TOOL,
        history.JOURNAL,
        history.REVERT,
        history.AUDIT,
        setup.CONFIG,
        setup.DOCTOR,
        running.RESET,
    )
}

# Never taken as the first word of a task, so that adding the command later changes no working line.
RESERVED = (
    "hybrid",
    "usage",
    "spec",
    "plan",
    "tasks",
    "start-task",
    "orgs",
    "org",
    "review",
    "log",
    "impact",
    "migrate",
)

# The settings that have a flag.
FLAGS = {
    f"--{name.replace('_', '-')}": name
    for name in ("provider", "model", "base_url", "approval", "mode", "max_iterations", "workspace", "tools")
}
