from ..base import ToolGroup

GROUP = ToolGroup("salesforce", "orgs: query, deploy, test, data", lambda context: (), lambda context: False)
