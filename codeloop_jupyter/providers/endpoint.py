"""Where a model is served, and what to tell the user when it is not."""

import ipaddress
from dataclasses import dataclass
from urllib.parse import urlsplit

from ..errors import ProviderError


@dataclass(frozen=True)
class Endpoint:
    label: str
    url: str
    key_variable: str = ""
    # Where this is false, a key is asked for only once the server has demanded one.
    key_required: bool = False
    if_unreachable: str = "Check that the server is running and that base_url is right."
    # For a server that turns requests away although it takes no key.
    if_unauthorized: str = "Run again."
    if_no_model: str = "Name one that it serves with --model."
    if_overflow: str = "Run `%codeloop reset`, or use a model with a longer context."

    @property
    def address(self) -> str:
        """Host and port, without any credentials in the URL."""
        return urlsplit(self.url).netloc.rpartition("@")[2]

    @property
    def remote_host(self) -> str | None:
        host = urlsplit(self.url).hostname or ""
        try:
            address = ipaddress.ip_address(host)
        except ValueError:
            return None if host == "localhost" else host
        return None if address.is_loopback or address.is_unspecified else host


def checked_url(url: str, variable: str) -> str:
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or not url.isprintable() or " " in url:
        raise ProviderError(f"{variable} is not an address. It should look like http://localhost:8000.")
    return url.rstrip("/")
