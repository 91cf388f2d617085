from ..base import ToolGroup

GROUP = ToolGroup(
    "migration", "profile, map, load and reconcile data files; SQL", lambda context: (), lambda context: False
)
