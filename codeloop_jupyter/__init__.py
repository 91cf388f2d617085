"""CodeLoop: a coding agent that lives in a Jupyter kernel."""

from typing import TYPE_CHECKING, Any

from .errors import CodeLoopError

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

    from .api import Result, run

__version__ = "0.1.0"
__all__ = ["CodeLoopError", "Result", "run"]


def __getattr__(name: str) -> Any:
    # On first use, so that loading the magics costs almost nothing.
    if name in __all__:
        from . import api

        return getattr(api, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def load_ipython_extension(shell: "InteractiveShell") -> None:
    from .ui.magics import install

    install(shell)


def _jupyter_server_extension_points() -> list[dict[str, str]]:
    return [{"module": "codeloop_jupyter.server"}]
