"""What a model is told of an org operation."""

from dataclasses import replace

from ...operations.writer import OrgOutcome
from ...safety.actions import Action, Outcome
from ..base import ToolContext


def for_model(action: Action, context: ToolContext) -> Action:
    """The same action, whose outcome also holds as much of its report as the model may see."""

    def run() -> Outcome:
        outcome = action.run()
        assert isinstance(outcome, OrgOutcome)
        return replace(outcome, content=outcome.report._for_model(context.shares_data))

    return replace(action, run=run)
