"""Copilot as a provider. The SDK takes seconds to import, so this module does without it."""

import os
import shutil
from collections.abc import Callable
from importlib.util import find_spec
from typing import TYPE_CHECKING

from ...errors import ProviderError
from ...events import FrontEnd
from ...messages import Reply, Request
from ...settings import Settings
from .. import failures, history, keys
from ..background import Unattended
from ..base import Capabilities, Check, Provider
from ..endpoint import Endpoint, checked_url
from ..served import some_names

if TYPE_CHECKING:
    from .runtime import Runtime

OFFICIAL_URL = "https://api.githubcopilot.com"
DEFAULT_MODEL = "auto"
PROGRAM_VARIABLE = "COPILOT_CLI_PATH"
_SIGN_IN = "Run `gh auth login`, or set COPILOT_GITHUB_TOKEN to a token with the Copilot Requests permission."


class Copilot(Provider):
    name = "copilot"
    has_grammars = False

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.model = self.model or DEFAULT_MODEL
        self._own_server = checked_url(settings.base_url, "base_url") if settings.base_url else ""
        if self._own_server and not settings.model:
            raise ProviderError("Copilot cannot choose a model at base_url. Name one with --model.")
        self._endpoint = (
            Endpoint("Copilot's model server", self._own_server, "COPILOT_PROVIDER_API_KEY")
            if self._own_server
            else Endpoint("GitHub Copilot", OFFICIAL_URL, "COPILOT_GITHUB_TOKEN", if_unreachable="Check your network.")
        )
        self._runtime: Runtime | None = None
        self._images = True
        self._window: int | None = None

    @property
    def remote_host(self) -> str | None:
        return self._endpoint.remote_host

    def open(self, front_end: FrontEnd) -> Capabilities:
        try:
            runtime = self._started(front_end)
            if not self._own_server and not runtime.is_signed_in(front_end):
                self.close()
                runtime = self._signed_in(front_end)
            if not self._own_server:
                self._look_up_model(runtime, front_end)
        except BaseException:
            self.close()
            raise
        return Capabilities(images=self._images)

    def context_window(self, front_end: FrontEnd) -> int | None:
        return self._window

    def reply(self, request: Request, on_text: Callable[[str], None], front_end: FrontEnd) -> Reply:
        tidy = history.tidy(request, images=self._images, id_pattern=".+")
        try:
            return self._started(front_end).reply(tidy, on_text, front_end)
        except failures.WireError as failure:
            error = self._explained(failure)
        if isinstance(error, failures.ImagesRefusedError) and history.has_images(tidy):
            self._images = False
            return self.reply(request, on_text, front_end)
        raise error

    def close(self) -> None:
        runtime, self._runtime = self._runtime, None
        if runtime:
            runtime.close()

    def checks(self, contact_remote: bool) -> list[Check]:
        checks = []
        try:
            checks.append(Check("runtime", "ok", _program()))
            if self.remote_host and not contact_remote:
                return [*checks, Check("server", "warning", f"{self.remote_host} was not contacted")]
            self.open(Unattended())
        except ProviderError as error:
            return [*checks, Check("model" if checks else "runtime", "error", str(error))]
        self.close()
        if self._own_server:
            return [*checks, Check("model", "warning", f"{self.model} is only looked up by the first request")]
        return [*checks, Check("model", "ok", self.model)]

    def _started(self, front_end: FrontEnd) -> "Runtime":
        if self._runtime is None:
            program = _program()
            from .runtime import Runtime

            self._runtime = Runtime(program, self.model, self._own_server, keys.find(self._endpoint))
            self._runtime.start(front_end)
        return self._runtime

    def _signed_in(self, front_end: FrontEnd) -> "Runtime":
        if not keys.find(self._endpoint):
            try:
                keys.ask(self._endpoint, front_end)
            except ProviderError:
                raise ProviderError(f"Nobody is signed in to GitHub Copilot. {_SIGN_IN}") from None
            if (runtime := self._started(front_end)).is_signed_in(front_end):
                return runtime
        keys.forget(self._endpoint)
        raise ProviderError(f"GitHub Copilot could not sign in with the token. Check your network. Or: {_SIGN_IN}")

    def _look_up_model(self, runtime: "Runtime", front_end: FrontEnd) -> None:
        offered = runtime.models(front_end)
        if self.model not in (*offered, DEFAULT_MODEL):
            raise ProviderError(f"Your Copilot plan has no model named {self.model}. It has {some_names([*offered])}.")
        if known := offered.get(self.model):
            self._images, self._window = known.supports.vision, known.limits.max_prompt_tokens

    def _explained(self, failure: failures.WireError) -> ProviderError:
        # The runtime has done the retrying already.
        error = failures.explain(failure, self._endpoint, self.model, keys.find(self._endpoint), may_retry=False)
        if isinstance(error, failures.KeyRejectedError):
            keys.forget(self._endpoint)
        return error


def _program() -> str:
    if not find_spec("copilot"):
        raise ProviderError("Copilot's SDK is not installed. Run `pip install 'codeloop-jupyter[copilot]'`.")
    named = os.environ.get(PROGRAM_VARIABLE, "").strip()
    if program := shutil.which(os.path.expanduser(named) or "copilot"):  # noqa: PTH111 - a bare name must stay one
        return os.path.abspath(program)  # noqa: PTH100 - a link must stay one
    if named:
        raise ProviderError(f"{PROGRAM_VARIABLE} is {named}, which is not a program.")
    raise ProviderError(
        f"Copilot's runtime is missing. Run `npm install -g @github/copilot`, or set {PROGRAM_VARIABLE}."
    )
