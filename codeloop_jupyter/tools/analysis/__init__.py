from ..base import ToolGroup

GROUP = ToolGroup("analysis", "Apex and LWC review, debug logs, impact", lambda context: (), lambda context: False)
