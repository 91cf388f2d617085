from ..base import ToolGroup

GROUP = ToolGroup(
    "notebook", "variables, errors, cells, Python in the kernel", lambda context: (), lambda context: False
)
