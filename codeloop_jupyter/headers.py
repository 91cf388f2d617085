"""Reads and checks the setting `headers`. Its values are secrets, so no message here quotes one."""

import json
import re

MAX_HEADERS = 32
MAX_VALUE_CHARACTERS = 8192
_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]{1,128}", re.ASCII)
# With one of these wrong, a request would go to another host, or a part of it would pass for a second request.
_SET_BY_THE_CLIENT = ("host", "connection", "content-length", "content-type", "transfer-encoding", "upgrade")
_FORMS = 'they should look like `X-Team: data` or {"X-Team": "data"}'


def parse(given: object) -> dict[str, str]:
    """Takes a table, a JSON object, or lines of `Name: value`. Raises ValueError."""
    pairs = _pairs(given)
    if len(pairs) > MAX_HEADERS:
        raise ValueError(f"there may be at most {MAX_HEADERS}")
    headers: dict[str, str] = {}
    for name, value in pairs:
        if not isinstance(name, str) or not _NAME.fullmatch(name):
            raise ValueError("a name may hold only letters, digits and marks such as `-`")
        if name.lower() in _SET_BY_THE_CLIENT:
            raise ValueError(f"CodeLoop sets {name} itself")
        if name.lower() in map(str.lower, headers):
            raise ValueError(f"{name} is given twice")
        headers[name] = _checked_value(name, value)
    return headers


def _pairs(given: object) -> list[tuple[object, object]]:
    if isinstance(given, dict):
        return list(given.items())
    if not isinstance(given, str):
        raise ValueError(_FORMS)
    if given.lstrip().startswith("{"):
        try:
            return list(json.loads(given, object_pairs_hook=list))
        except (ValueError, RecursionError):
            raise ValueError(_FORMS) from None
    pairs: list[tuple[object, object]] = []
    for line in re.split(r"[\r\n]*\n", given.strip()):
        name, colon, value = line.partition(":")
        if not colon:
            raise ValueError(_FORMS)
        pairs.append((name.strip(), value))
    return pairs


def _checked_value(name: str, value: object) -> str:
    if not isinstance(value, str):
        raise ValueError(f"the value of {name} should be text in quotes")
    value = value.strip()
    if not value or len(value) > MAX_VALUE_CHARACTERS:
        raise ValueError(f"the value of {name} should have 1 to {MAX_VALUE_CHARACTERS:,} characters")
    if not (value.isascii() and value.isprintable()):
        raise ValueError(f"the value of {name} should be one line of printable ASCII")
    return value


def secrets(headers: dict[str, str]) -> list[str]:
    """Each value, and the token of one such as `Bearer TOKEN`, which a server may quote alone."""
    found = list(headers.values())
    for value in headers.values():
        scheme, _, token = value.partition(" ")
        if token and scheme.lower() in ("bearer", "basic", "token"):
            found.append(token.strip())
    return found
