"""The official Anthropic SDK."""

import httpx2

from ..endpoint import Endpoint
from . import http_options
from .lean_import import client_parts
from .sdk import SdkClient

anthropic = client_parts(
    "anthropic",
    {"_client": ("AsyncAnthropic", "AsyncStream"), "_exceptions": ("APIError", "APIConnectionError", "APIStatusError")},
)


class Client(SdkClient):
    def __init__(self, endpoint: Endpoint, key: str) -> None:
        http = httpx2.AsyncClient(**http_options(endpoint))
        client = anthropic.AsyncAnthropic(api_key=key, base_url=endpoint.url, max_retries=0, http_client=http)
        super().__init__(anthropic, client, {})
