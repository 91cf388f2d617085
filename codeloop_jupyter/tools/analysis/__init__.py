"""Tools that read a Salesforce project and its logs. They need no org."""

from ..base import ToolContext, ToolGroup
from .tools import ApexConventions, ApexImpact, ApexLog, ApexReview, scope_of

__all__ = ["GROUP", "scope_of"]

_SIGNS = ("sfdx-project.json", "force-app", "src/classes")


def _fits(context: ToolContext) -> bool:
    root, folder = context.workspace.root, context.host.folder().resolve()
    folders = {root, *(parent for parent in (folder, *folder.parents) if parent.is_relative_to(root))}
    is_here = any((parent / sign).exists() for parent in folders for sign in _SIGNS)
    return is_here or any(any(parent.glob("*/sfdx-project.json")) for parent in folders)


GROUP = ToolGroup(
    "analysis",
    "Apex and LWC review, debug logs, impact",
    lambda context: (ApexReview, ApexImpact, ApexLog, ApexConventions),
    _fits,
)
