"""Imports an SDK's HTTP client without the thousands of API classes that its package imports with it.

The SDK's own files are loaded a second time under a private name, so a user's `import anthropic` is untouched.
"""

import importlib
import importlib.machinery
import importlib.util
import re
import sys
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any


def client_parts(package: str, parts: dict[str, tuple[str, ...]]) -> Any:
    """An object with the names that `parts` lists by submodule. It is the whole package where that is as cheap."""
    if package in sys.modules:
        return importlib.import_module(package)
    try:
        return _lean(package, parts)
    except (ImportError, AttributeError):  # Another release may be laid out differently.
        return importlib.import_module(package)


def _lean(package: str, parts: dict[str, tuple[str, ...]]) -> SimpleNamespace:
    spec = importlib.util.find_spec(package)
    if spec is None or spec.origin is None:
        raise ImportError(package)
    root, alias = Path(spec.origin).parent, f"_codeloop_{package}"
    for init in (root / "__init__.py", *root.glob("types/**/__init__.py")):
        name = ".".join((alias, *init.parent.relative_to(root).parts))
        sys.modules.setdefault(name, _unrun_package(name, init.parent))
    modules = {name: importlib.import_module(f"{alias}.{module}") for module, names in parts.items() for name in names}
    return SimpleNamespace(**{name: getattr(module, name) for name, module in modules.items()})


def _unrun_package(name: str, folder: Path) -> ModuleType:
    """In place of running `__init__.py`, each name that it re-exports is imported when it is first wanted."""

    def reexported(attribute: str) -> Any:
        source = (folder / "__init__.py").read_text("utf-8")
        statement = rf"^from (\.\S+) import (?:\([^)]*?|.*?)\b{re.escape(attribute)}\b"
        if attribute.startswith("__") or not (found := re.search(statement, source, re.MULTILINE)):
            raise AttributeError(attribute)
        return getattr(importlib.import_module(found[1], name), attribute)

    spec = importlib.machinery.ModuleSpec(name, None, is_package=True)
    spec.submodule_search_locations = [str(folder)]
    package = importlib.util.module_from_spec(spec)
    vars(package)["__getattr__"] = reexported
    return package
