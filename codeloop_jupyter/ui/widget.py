"""The ipywidget that holds a running cell's cards. Its state is only the id of the stream that it shows."""

from pathlib import Path

import anywidget
import traitlets

_STATIC = Path(__file__).parent / "static"


class RunWidget(anywidget.AnyWidget):
    """A view of one stream."""

    # Read here, since anywidget would watch a path for changes.
    _esm = (_STATIC / "widget.js").read_text("utf-8")
    _css = (_STATIC / "widget.css").read_text("utf-8")
    stream = traitlets.Unicode().tag(sync=True)
