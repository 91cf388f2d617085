"""The Apex rules. Each takes the whole program, and reports on the files under review."""

from collections.abc import Iterator

from ...findings import Finding, unreadable
from . import access, habits, injection, loops, secrets, sharing, tests
from .base import Subject

_CHECKS = (loops.check, injection.check, access.check, sharing.check, secrets.check, habits.check, tests.check)


def check_apex(subject: Subject) -> Iterator[Finding]:
    for file in subject.files:
        if file.error:
            at, why = file.error
            yield unreadable(file.source.path, why, file.source.line(at), file.source.column(at))
    for check in _CHECKS:
        subject.scope.check_stop()
        yield from check(subject)
