"""Python's CSV parser, for cells longer than the 131,072 characters that `csv` allows.

`csv.field_size_limit` would change the limit for the user's code too. Each instance of the module behind `csv` has a
limit of its own, so this is a second instance, which nobody else sees.
"""

import importlib.util
from collections.abc import Callable, Iterator
from types import ModuleType

MAX_CELL_CHARACTERS = 8_000_000


def _new_instance() -> ModuleType:
    spec = importlib.util.find_spec("_csv")
    assert spec
    assert spec.loader
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.field_size_limit(MAX_CELL_CHARACTERS)
    return module


_parser = _new_instance()
reader: Callable[..., Iterator[list[str]]] = _parser.reader
Error: type[Exception] = _parser.Error
