"""Turns what a server said into one line with the cure."""

import json
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz
from typing import Any

from ..errors import ContextOverflowError, MalformedReplyError, ProviderError, ToolsUnsupportedError, TransientError
from ..text import one_line
from . import keys
from .endpoint import Endpoint

_QUOTE_LIMIT = 240


class WireError(Exception):
    """A failure as a transport or dialect saw it. Only a server's own answer has an HTTP status."""

    def __init__(self, kind: str, body: object = "", status: int = 0, headers: Mapping[str, str] | None = None) -> None:
        self.kind, self.status, self.said = kind, status, _message(body)
        self.code, self.headers = _code(body), headers or {}
        super().__init__(self.said)


def lost_connection(stage: str, cause: BaseException | None) -> WireError:
    """The stage is "unreachable" before a reply has begun, and "broken" after."""
    # By name, as httpx and the SDKs' httpx2 each have their own classes.
    hung_up = type(cause).__name__ in ("RemoteProtocolError", "ReadError", "WriteError")
    return WireError("dropped" if hung_up and stage == "unreachable" else stage, str(cause or ""))


class KeyRejectedError(ProviderError):
    """The server wants another key, or one where none was sent."""


class ImagesRefusedError(ProviderError):
    """The request may succeed without its images."""


class ReasoningRefusedError(ProviderError):
    """The request may succeed without the signed reasoning of earlier replies."""


class SchemaRefusedError(ProviderError):
    """The request may succeed without its JSON schema."""


class UnreachableError(ProviderError):
    """Nothing answered."""


class NotFoundError(ProviderError):
    """The server has no such route."""


@dataclass(frozen=True)
class _Rule:
    # Searched for in "kind status code message", in lower case.
    sign: str
    line: str
    error: type[ProviderError] = ProviderError
    is_transient: bool = False


# The first that matches wins.
_RULES = (
    _Rule(
        r"^(unreachable|dropped)",
        "{label} does not answer at {address}{said}. {if_unreachable}",
        UnreachableError,
        is_transient=True,
    ),
    _Rule(
        r"^broken",
        "{label} broke off its reply{said}. Try again; if it recurs, read the server's log.",
        is_transient=True,
    ),
    _Rule(r"^unusable", "No client for {address} can be set up{said}. Check your proxy and SSL variables."),
    _Rule(r"^garbled", "{address} does not speak the expected API. Check base_url and provider."),
    _Rule(r"^declined", "{model} declined to answer{said}. Reword the task, or use another model."),
    _Rule(r"^\w+ 401|^\w+ 40[03].*(invalid|valid|incorrect).{0,12}api.?key", "{key_cure}", KeyRejectedError),
    _Rule(
        r"^\w+ 402|insufficient_quota|credit balance",
        "{label} says that the account is out of credit{said}. Add credit, or choose another --provider.",
    ),
    # A request that is larger than a minute's allowance would never pass.
    _Rule(
        r"request too large.*tokens per min",
        "The conversation is over your rate limit for {model}{said}. {if_overflow}",
        ContextOverflowError,
    ),
    _Rule(
        r"^\w+ 429|rate_limit",
        "{label} is limiting your requests{said}. Wait a minute and try again.",
        is_transient=True,
    ),
    _Rule(
        r"(pars\w+|invalid|malformed) tool call(?! id)|tool_use_failed|failed to parse input"
        r"|does not match the expected .{0,20}format|xml syntax error",
        "{label} could not parse the tool call that {model} wrote{said}. Try again, or use a larger model.",
        MalformedReplyError,
    ),
    _Rule(
        r"^\w+ 413|context.(length|size|window)|(prompt|input) is too long|exceed\w*.{0,30}context"
        r"|context.overflow|maximum (model|prompt) length|input token count.{0,30}exceeds",
        "The conversation does not fit the context of {model}{said}. {if_overflow}",
        ContextOverflowError,
    ),
    _Rule(
        r"^\w+ (400|404|422|500|501).*(response.format|json.?schema|output.config|structured.output|grammar)",
        "{label} refused a JSON schema{said}. Use another model.",
        SchemaRefusedError,
    ),
    _Rule(
        r"(not|n't|that) support (tool|function)|(tool|function)[\w ]{0,16} (not |un)supported"
        r"|enable-auto-tool-choice|tools param requires|(unrecognized|unknown|unsupported).{0,40}\btools\b",
        "{model} cannot call tools{said}. Use another model, or set use_agent_loop=false.",
        ToolsUnsupportedError,
    ),
    _Rule(
        r"signature.{0,40}thinking|thinking.{0,60}(signature|cannot be modified)|encrypted.content"
        r"|(extra|unknown|unsupported).{0,80}reasoning|reasoning\w*.{0,40}(not permitted|unsupported)",
        "{label} refused the reasoning of an earlier reply{said}. Run `%codeloop reset`.",
        ReasoningRefusedError,
    ),
    _Rule(
        r"^\w+ (400|404|415|422|500).*\b(image|multimodal|vision)",
        "{model} did not accept an image{said}. Use a model that takes images.",
        ImagesRefusedError,
    ),
    _Rule(
        r"model_not_found|^\w+ 404.*model|model.{0,80}(not found|not exist)|invalid model",
        "{label} has no model named {model}. {if_no_model}",
    ),
    _Rule(
        r"^\w+ (30\d|404|405)",
        "{address} has no such API (HTTP {status}). Check base_url; an OpenAI-style one ends in /v1.",
        NotFoundError,
    ),
    _Rule(r"^\w+ 403", "{label} denied access{said}. Check what your key may use."),
    _Rule(
        r"more system memory|out of memory",
        "{model} does not fit in memory{said}. Use a smaller model or a smaller context_window.",
    ),
    _Rule(r"^\w+ (5\d\d|40[89]|0) ", "{label} failed{said}. Try again in a moment.", is_transient=True),
    _Rule(r"", "{label} refused the request (HTTP {status}){said}. Try `%codeloop reset`, or another model."),
)


def explain(failure: WireError, endpoint: Endpoint, model: str, key: str, *, may_retry: bool = False) -> ProviderError:
    signs = f"{failure.kind} {failure.status} {failure.code} {failure.said[:2000]}".lower()
    rule = next(rule for rule in _RULES if re.search(rule.sign, signs))
    said = failure.said.replace(key, "[REDACTED]") if key else failure.said
    blanks = {
        "label": endpoint.label,
        "address": endpoint.address,
        "model": model or "the model",
        "status": failure.status,
        "said": f" ({one_line(said.rstrip('.'), _QUOTE_LIMIT)})" if said else "",
        "if_unreachable": endpoint.if_unreachable,
        "if_no_model": endpoint.if_no_model.replace("MODEL", model),
        "if_overflow": endpoint.if_overflow,
        "key_cure": _key_cure(endpoint),
    }
    # A server on this machine that is not listening will not be in a moment either.
    is_down = failure.kind == "unreachable" and not endpoint.remote_host
    if may_retry and rule.is_transient and not is_down and failure.headers.get("x-should-retry") != "false":
        cause, _, cure = (one_line(part.format_map(blanks)) for part in rule.line.partition(". "))
        return TransientError(cause, cure, _retry_after(failure.headers))
    return rule.error(one_line(rule.line.format_map(blanks)))


def _retry_after(headers: Mapping[str, str]) -> float | None:
    for name, scale in (("retry-after-ms", 1000), ("retry-after", 1)):
        if re.fullmatch(r"[0-9]{1,12}(\.[0-9]+)?", value := headers.get(name, "").strip()):
            return float(value) / scale
    date = parsedate_tz(value)
    return max(0.0, mktime_tz(date) - time.time()) if date and date[0] < 9999 else None


def _key_cure(endpoint: Endpoint) -> str:
    variable = endpoint.key_variable
    if not variable:
        return f"{endpoint.label} turned the request away. {endpoint.if_unauthorized}"
    if keys.from_environment(variable):
        return f"{endpoint.label} rejected the key in {variable}. Set it to a valid key."
    return f"{endpoint.label} rejected the key. Run again to type another, or set {variable}."


def _details(body: Any) -> Any:
    """Servers nest their complaint in different ways, and some quote JSON inside JSON."""
    if isinstance(body, str) and body.lstrip()[:1] in ("{", "["):
        try:
            return _details(json.loads(body))
        except ValueError:
            return body
    if isinstance(body, list) and body:
        return _details(body[0])
    if isinstance(body, dict) and body.get("error"):
        return _details(body["error"])
    return body


def _message(body: object) -> str:
    details = _details(body)
    if isinstance(details, dict):
        details = details.get("message") or details.get("detail") or details
    text = " ".join(str(details or "").split())
    return "" if text.startswith("<") else text


def _code(body: object) -> str:
    details = _details(body)
    return f"{details.get('code', '')} {details.get('type', '')}" if isinstance(details, dict) else ""
