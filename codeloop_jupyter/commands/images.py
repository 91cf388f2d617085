"""Images that the user attaches to a task."""

import base64
import os
import re
from collections.abc import Sequence
from pathlib import Path

from ..errors import UsageError
from ..messages import Image
from ..providers import Capabilities
from ..tools import ToolContext

MAX_IMAGES = 4
# This is 5 MB once it is encoded, the most that every provider takes.
MAX_IMAGE_BYTES = 3_750_000
_SIGNATURES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBP",
}

ImagePath = str | os.PathLike[str]


def read_images(paths: Sequence[ImagePath]) -> tuple[Image, ...]:
    if len(paths) > MAX_IMAGES:
        raise UsageError(f"A task may have {MAX_IMAGES} images, and this one has {len(paths)}.")
    return tuple(map(_read_image, paths))


def _read_image(path: ImagePath) -> Image:
    if not isinstance(path, str | os.PathLike):
        raise UsageError(f"An image is given by its path, not as {type(path).__name__}. Save it to a file first.")
    file = Path(os.path.expanduser(path))  # noqa: PTH111 - never raises
    if not file.is_file():
        raise UsageError(f"There is no image file {path}.")
    size = file.stat().st_size
    if size > MAX_IMAGE_BYTES:
        raise UsageError(f"{path} has {size:,} bytes, and an image may have {MAX_IMAGE_BYTES:,}. Crop or shrink it.")
    data = file.read_bytes()
    for media_type, signature in _SIGNATURES.items():
        if re.match(signature, data, re.DOTALL):
            return Image(media_type, base64.b64encode(data).decode())
    raise UsageError(f"{path} is not a PNG, JPEG, GIF or WebP image.")


def check_images_can_be_sent(context: ToolContext, model: str, capabilities: Capabilities) -> None:
    if not context.shares_data:
        raise UsageError(
            f"share_data is false and an image may show data values, so nothing was sent to {model}, which is remote. "
            "Use a local model, or leave the image out."
        )
    if not capabilities.images:
        raise UsageError(f"{model} takes no images, so nothing was sent. Use one that does, or leave the image out.")
