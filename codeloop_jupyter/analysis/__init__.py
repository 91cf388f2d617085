"""Reviews Apex and Lightning web components, reads debug logs, and finds what a change touches.

It needs no model, no org and no network.
"""

from .dependencies import impact
from .dependencies.result import Impact
from .findings import Finding
from .logs import log
from .logs.result import Log
from .report import Review
from .reviewing import review

__all__ = ["Finding", "Impact", "Log", "Review", "impact", "log", "review"]
