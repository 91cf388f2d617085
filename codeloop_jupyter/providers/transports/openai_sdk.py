"""The official OpenAI SDK."""

import openai

from ..endpoint import Endpoint
from . import http_options
from .sdk import SdkClient


class Client(SdkClient):
    def __init__(self, endpoint: Endpoint, key: str) -> None:
        http = openai.DefaultAsyncHttpxClient(**http_options(endpoint))
        # The SDK insists on a key, even where its header is left out.
        client = openai.AsyncOpenAI(api_key=key or "unused", base_url=endpoint.url, max_retries=0, http_client=http)
        super().__init__(openai, client, {} if key else {"Authorization": openai.omit})
