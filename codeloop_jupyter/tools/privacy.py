"""Which files hold data values, which share_data=false keeps from remote models."""

import json
from pathlib import PurePosixPath

_DATA_SUFFIXES = (".csv", ".tsv", ".psv", ".tab", ".dat", ".jsonl", ".ndjson", ".geojson", ".log", ".txt", ".dump")
_NOT_DATA = ("requirements", "constraints", "readme", "license", "cmakelists")
_TABLE_KEYS = {"records", "rows", "data", "result", "results", "items", "value"}


def holds_data(path: str, text: str) -> bool:
    name = PurePosixPath(path.lower())
    if name.suffix == ".txt" and name.stem.startswith(_NOT_DATA):
        return False
    if name.suffix != ".json":
        return name.suffix in _DATA_SUFFIXES
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return True
    return not isinstance(value, dict) or bool(_TABLE_KEYS & value.keys())
