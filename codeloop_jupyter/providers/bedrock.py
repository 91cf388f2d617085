"""Claude on Amazon Bedrock."""

import re
from functools import partial
from typing import TYPE_CHECKING, Any

from ..errors import ProviderError
from ..installing import Extra
from ..redaction import remember_secret
from ..settings import Settings
from .claude import DEFAULT_MODEL
from .dialects import Dialect
from .dialects.anthropic_messages import AnthropicMessages
from .endpoint import Endpoint, configured_url, from_environment
from .failures import WireError
from .http_provider import HttpProvider
from .transports import Transport

if TYPE_CHECKING:
    from anthropic import AsyncAnthropicBedrock

EXTRA = Extra(("boto3",), ("boto3>=1.40", "botocore"))
KEY_VARIABLE = "AWS_BEARER_TOKEN_BEDROCK"
URL_VARIABLE = "ANTHROPIC_BEDROCK_BASE_URL"

# These have an inference profile that keeps a request within the geography. No default sends one further.
_GEOGRAPHY = re.compile(r"(us|eu)-[a-z]+-\d+")
_SIGN_IN = f"Run `aws sso login` or `aws configure`, or set AWS_PROFILE or {KEY_VARIABLE}."


class Bedrock(HttpProvider):
    """Bedrock's runtime API. `model` is a model id, or an inference profile's id or ARN."""

    name = "bedrock"
    hosting = "cloud"
    price_list = "aws"
    surely_fits = 100_000
    has_grammars = False
    how_to_find_models = "`aws bedrock list-inference-profiles` lists the models of your region."

    def __init__(self, settings: Settings) -> None:
        if not EXTRA.is_installed():
            raise ProviderError(f"Bedrock needs boto3. Run `{EXTRA.install_command()}`.")
        self._region = _region()
        self._credentials: Any = None
        geography = _GEOGRAPHY.fullmatch(self._region)
        if geography:
            self.default_model = f"{geography[1]}.anthropic.{DEFAULT_MODEL}"
        endpoint = Endpoint(
            "Amazon Bedrock",
            configured_url(settings, URL_VARIABLE) or f"https://bedrock-runtime.{self._region}.amazonaws.com",
            KEY_VARIABLE if from_environment(KEY_VARIABLE) else "",
            if_unreachable="Check your network and proxy, and AWS_REGION.",
            if_unauthorized=_SIGN_IN,
            if_forbidden="Ask for access to the model, and for the action bedrock:InvokeModelWithResponseStream.",
            if_no_route=f"Check base_url or {URL_VARIABLE}.",
            if_no_model="Give --model an id from `aws bedrock list-inference-profiles`.",
        )
        super().__init__(settings, endpoint)

    def _connect(self, key: str) -> Transport:
        import anthropic
        from botocore.eventstream import ParserError

        from .transports.sdk import CloudClaudeTransport, client_options

        client = anthropic.AsyncAnthropicBedrock(aws_region=self._region, **client_options(self.endpoint))
        client.api_key = key or None
        return CloudClaudeTransport(anthropic, client, self.endpoint, partial(self._sign_in, client), (ParserError,))

    def _sign_in(self, client: "AsyncAnthropicBedrock") -> None:
        """Left alone, the SDK would keep the first credentials that the kernel finds, also once they have lapsed."""
        if client.api_key:
            return
        import boto3
        from botocore.exceptions import BotoCoreError, ClientError

        try:
            if self._credentials is None:
                self._credentials = boto3.Session().get_credentials()
            if self._credentials is None:
                raise WireError("sign_in", "no AWS credentials were found")
            current = self._credentials.get_frozen_credentials()
        except (BotoCoreError, ClientError, OSError, ValueError) as error:
            raise WireError("sign_in", str(error)) from None
        remember_secret(current.secret_key)
        remember_secret(current.token or "")
        client.aws_access_key = current.access_key
        client.aws_secret_key = current.secret_key
        client.aws_session_token = current.token

    def _dialect(self) -> Dialect:
        return AnthropicMessages(self.model)


def _region() -> str:
    region = from_environment("AWS_REGION") or from_environment("AWS_DEFAULT_REGION") or _region_of_profile()
    # It becomes a part of the host's name.
    if not re.fullmatch(r"[a-z]+(-[a-z]+)+-\d+", region):
        raise ProviderError("Bedrock needs a region. Set AWS_REGION to one such as us-east-1.")
    return region


def _region_of_profile() -> str:
    import boto3
    from botocore.exceptions import BotoCoreError

    try:
        return str(boto3.Session().region_name or "")
    except BotoCoreError as error:
        raise ProviderError(f"Your AWS profile cannot be read ({error}). {_SIGN_IN}") from None


PROVIDER = Bedrock
