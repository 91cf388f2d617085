"""The Apex rules. Each takes the whole program, and reports on the files under review."""

from collections.abc import Iterator

from ...findings import Finding, unreadable
from . import access, injection, loops, reliability, secrets, sharing, tests
from .context import RuleContext

_CHECKS = (loops.check, injection.check, access.check, sharing.check, secrets.check, reliability.check, tests.check)


def check_apex(context: RuleContext) -> Iterator[Finding]:
    for file in context.files:
        if file.error:
            at, why = file.error
            yield unreadable(file.source.path, why, file.source.line(at), file.source.column(at))
    for check in _CHECKS:
        context.scope.check_stop()
        yield from check(context)
