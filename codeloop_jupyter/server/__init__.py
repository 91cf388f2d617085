"""The Jupyter Server extension."""

import json
import os
from importlib import metadata
from pathlib import Path
from typing import Any

from jupyter_server.utils import url_path_join

from ..host import SERVER_ROOT_VARIABLE
from ..version import __version__
from .routes import ROUTES


def _note_save(os_path: str, contents_manager: Any, **_: Any) -> None:
    """Keeps a command that is running now from being blamed for the user's own save."""
    from ..safety.journal import Journal
    from ..safety.store import open_store

    try:
        Journal(open_store()).note_outside_write(Path(os_path).resolve())
    except Exception as error:  # Anything raised here would make the save itself look failed.
        contents_manager.log.warning("CodeLoop could not note the save of %s: %s", os_path, error)


def _requirement() -> str:
    """What to install in another environment, to get the very build that this server has."""
    origin = json.loads(metadata.distribution("codeloop-jupyter").read_text("direct_url.json") or "{}")
    vcs = origin.get("vcs_info")
    if vcs:
        return f"{vcs['vcs']}+{origin['url']}@{vcs['commit_id']}"
    return str(origin.get("url", f"codeloop-jupyter=={__version__}"))


def _load_jupyter_server_extension(server: Any) -> None:
    # Kernels inherit it, and keep their workspace at or below it.
    os.environ[SERVER_ROOT_VARIABLE] = str(Path(server.root_dir).resolve())
    server.contents_manager.register_post_save_hook(_note_save)
    server.web_app.settings.setdefault("page_config_data", {})["codeloopRequirement"] = _requirement()
    routes = [(url_path_join(server.base_url, "codeloop", path), handler) for path, handler in ROUTES.items()]
    server.web_app.add_handlers(".*$", routes)
