"""Copilot as a provider. The SDK takes seconds to import, so this module does without it."""

import os
import shutil
from collections.abc import Callable
from typing import TYPE_CHECKING

from ...errors import ProviderError
from ...events import FrontEnd
from ...installing import Extra
from ...messages import Reply, Request
from ...settings import Settings
from .. import failures, history, keys
from ..background import Unattended
from ..base import Capabilities, Check, Provider, not_contacted, some_names
from ..endpoint import Endpoint, checked_url, from_environment
from ..refusals import images_dropped

if TYPE_CHECKING:
    from copilot.session import ProviderConfig

    from .runtime import Runtime

EXTRA = Extra(("copilot",), ("github-copilot-sdk>=1.0.28",))
OFFICIAL_URL = "https://api.githubcopilot.com"
DEFAULT_MODEL = "auto"
PROGRAM_VARIABLE = "COPILOT_CLI_PATH"
_SIGN_IN = "Run `gh auth login`, or set COPILOT_GITHUB_TOKEN to a token with the Copilot Requests permission."


class Copilot(Provider):
    """The models of the user's Copilot plan, or Copilot's runtime in front of the server at base_url."""

    name = "copilot"
    default_model = DEFAULT_MODEL
    price_list = "github-copilot"
    has_grammars = False

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._has_own_server = bool(settings.base_url)
        self._endpoint = _endpoint(settings)
        self._runtime: Runtime | None = None
        self._images = True
        self._window: int | None = None

    @property
    def remote_host(self) -> str | None:
        return self._endpoint.remote_host

    def open(self, front_end: FrontEnd) -> Capabilities:
        try:
            if self._has_own_server:
                self._started(front_end)
            else:
                self._look_up_model(self._signed_in(front_end), front_end)
        except BaseException:
            self.close()
            raise
        return Capabilities(images=self._images)

    def list_models(self, front_end: FrontEnd) -> list[str] | None:
        if self._has_own_server:
            return None
        return [DEFAULT_MODEL, *self._signed_in(front_end).models(front_end)]

    def context_window(self, front_end: FrontEnd) -> int | None:
        return self._window

    def reply(self, request: Request, on_text: Callable[[str], None], front_end: FrontEnd) -> Reply:
        normal = history.Normalizer().normalize(request, images=self._images, id_pattern=".+")
        try:
            return self._started(front_end).reply(normal, on_text, front_end)
        except failures.WireError as failure:
            error = self._explained(failure)
        if isinstance(error, failures.ImagesRefusedError) and history.has_images(normal):
            self._images = False
            front_end.show(images_dropped(self.model))
            return self.reply(request, on_text, front_end)
        raise error

    def close(self) -> None:
        runtime = self._runtime
        self._runtime = None
        if runtime:
            runtime.close()

    def checks(self, contact_remote: bool) -> list[Check]:
        try:
            runtime = Check("runtime", "ok", _program())
        except ProviderError as error:
            return [Check("runtime", "error", str(error))]
        if self.remote_host and not contact_remote:
            return [runtime, not_contacted(self)]
        try:
            self.open(Unattended())
        except ProviderError as error:
            return [runtime, Check("model", "error", str(error))]
        self.close()
        if self._has_own_server:
            return [runtime, Check("model", "warning", f"{self.model} was not looked up. Run a short task to try it.")]
        return [runtime, Check("model", "ok", self.model)]

    def _started(self, front_end: FrontEnd) -> "Runtime":
        if self._runtime is None:
            program = _program()
            from .runtime import Runtime

            self._runtime = Runtime(program, self.model, self._own_server(), keys.find(self._endpoint))
            self._runtime.start(front_end)
        return self._runtime

    def _own_server(self) -> "ProviderConfig | None":
        if not self._has_own_server:
            return None
        server: ProviderConfig = {"type": "openai", "base_url": self._endpoint.url}
        if self.settings.api == "responses":
            server["wire_api"] = "responses"
        if self.settings.headers:
            server["headers"] = self.settings.headers
        return server

    def _signed_in(self, front_end: FrontEnd) -> "Runtime":
        runtime = self._started(front_end)
        if runtime.is_signed_in(front_end):
            return runtime
        self.close()
        if not keys.find(self._endpoint):
            try:
                keys.ask(self._endpoint, front_end)
            except ProviderError:
                raise ProviderError(f"Nobody is signed in to GitHub Copilot. {_SIGN_IN}") from None
            runtime = self._started(front_end)
            if runtime.is_signed_in(front_end):
                return runtime
        keys.forget(self._endpoint)
        raise ProviderError(f"GitHub Copilot could not sign in with the token. Check your network. Or: {_SIGN_IN}")

    def _look_up_model(self, runtime: "Runtime", front_end: FrontEnd) -> None:
        offered = runtime.models(front_end)
        if self.model not in (*offered, DEFAULT_MODEL):
            raise ProviderError(f"Your Copilot plan has no model named {self.model}. It has {some_names([*offered])}.")
        if self.model in offered:
            self._images = offered[self.model].supports.vision
            self._window = offered[self.model].limits.max_prompt_tokens

    def _explained(self, failure: failures.WireError) -> ProviderError:
        # The runtime has done the retrying already.
        error = failures.explain(failure, self._endpoint, self.model, keys.find(self._endpoint), may_retry=False)
        if isinstance(error, failures.KeyRejectedError):
            keys.forget(self._endpoint)
        return error


def _endpoint(settings: Settings) -> Endpoint:
    if not settings.base_url:
        if settings.headers:
            raise ProviderError("Copilot sends headers only to a base_url. Set one, or unset headers.")
        return Endpoint("GitHub Copilot", OFFICIAL_URL, "COPILOT_GITHUB_TOKEN", if_unreachable="Check your network.")
    if not settings.model:
        raise ProviderError("Copilot cannot choose a model at base_url. Name one with --model.")
    url = checked_url(settings.base_url, "base_url")
    if "?" in url:
        raise ProviderError("Copilot's runtime cannot keep a query in base_url. Use --provider openai for this server.")
    return Endpoint("Copilot's model server", url, "COPILOT_PROVIDER_API_KEY", headers=settings.headers)


def _program() -> str:
    if not EXTRA.is_installed():
        raise ProviderError(f"Copilot's SDK is not installed. Run `{EXTRA.install_command()}`.")
    named = from_environment(PROGRAM_VARIABLE)
    program = shutil.which(os.path.expanduser(named) or "copilot")  # noqa: PTH111 - a bare name must stay one
    if program:
        return os.path.abspath(program)  # noqa: PTH100 - a link must stay one
    if named:
        raise ProviderError(f"{PROGRAM_VARIABLE} is {named}, which is not a program.")
    raise ProviderError(
        f"Copilot's runtime is missing. Run `npm install -g @github/copilot`, or set {PROGRAM_VARIABLE}."
    )
