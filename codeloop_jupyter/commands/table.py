"""Every command. The line magic, the chat's slash commands and the CLI all read this table."""

from . import analysis, config, doctor, history, hybrid, migrate, models, orgs, running, specs, usage

COMMANDS = {
    command.name: command
    for command in (
        running.RUN,
        *hybrid.COMMANDS,
        running.TOOLS,
        running.TOOL,
        history.JOURNAL,
        history.REVERT,
        history.AUDIT,
        config.CONFIG,
        doctor.DOCTOR,
        models.MODELS,
        *usage.COMMANDS,
        running.RESET,
        *specs.COMMANDS,
        *orgs.COMMANDS,
        *analysis.COMMANDS,
        *migrate.COMMANDS,
    )
}

# The settings that have a flag.
FLAGS = {
    f"--{name.replace('_', '-')}": name
    for name in (
        "provider",
        "model",
        "base_url",
        "approval",
        "mode",
        "max_iterations",
        "workspace",
        "tools",
        "target_org",
        "primary",
        "local",
        "budget",
        "token_budget",
    )
}
