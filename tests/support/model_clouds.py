"""How Azure OpenAI, Bedrock and Vertex AI wrap the APIs of the scripted server: routes, sign-in, framing and errors."""

import base64
import hashlib
import hmac
import json
import re
import struct
import zlib
from urllib.parse import parse_qs, quote, unquote, urlsplit

from tests.support.model_rules import require

# Made up.
AWS_KEY_ID = "TESTKEYID0123456789"
AWS_SECRET = "test/secret+0123456789abcdefghij"
AWS_REGION = "eu-west-1"
GOOGLE_PROJECT = "test-project"
GOOGLE_REGION = "us-east5"
GOOGLE_TOKEN = "ya29.test-token-0123456789"


class Direct:
    """The API as its makers serve it. A cloud overrides what it does differently."""

    stream_type = "text/event-stream"

    def __init__(self, request, match=None):
        self.request = request
        self.match = match
        self.route = urlsplit(request.path).path

    def refusal(self, content):
        """The status and message for a request that is not let in."""
        headers = self.request.headers
        key = headers["x-api-key"] or (headers["Authorization"] or "").removeprefix("Bearer ")
        if self.request.owner.key not in (None, key):
            return 401, f"Incorrect API key provided: {key}"
        return None

    def unwrapped(self, body):
        """The body as the API's makers would get it."""
        return body

    def no_model(self, name):
        return 404, f"model '{name}' not found"

    def error_body(self, status, message):
        error = {"error": {"message": message, "type": "api_error" if status >= 500 else "invalid_request_error"}}
        if self.route == "/v1/messages" or "anthropic-version" in self.request.headers:
            return {"type": "error", **error}
        return error

    def error_headers(self, status):
        return {}

    def framed(self, event):
        if isinstance(event, str):
            return f"data: {event}\n\n".encode()
        name = f"event: {event['type']}\n" if "type" in event else ""
        return f"{name}data: {json.dumps(event, ensure_ascii=False)}\n\n".encode()

    def framed_error(self, message):
        return self.framed(self.error_body(500, message))


class Ollama(Direct):
    pattern = r"/api/.*"
    stream_type = "application/x-ndjson"

    def error_body(self, status, message):
        return {"error": message}

    def framed(self, event):
        text = event if isinstance(event, str) else json.dumps(event, ensure_ascii=False)
        return f"{text}\n".encode()


class Azure(Direct):
    pattern = r"/openai(?P<v1>/v1)?(/deployments/(?P<deployment>[^/]+))?(?P<api>/responses|/chat/completions)"

    def __init__(self, request, match):
        super().__init__(request, match)
        self.route = f"/v1{match['api']}"

    def refusal(self, content):
        if not self._has_route():
            return 404, "Resource not found"
        headers = self.request.headers
        key = headers["api-key"] or (headers["Authorization"] or "").removeprefix("Bearer ")
        if not key or self.request.owner.key not in (None, key):
            return 401, "Access denied due to invalid subscription key or wrong API endpoint."
        return None

    def _has_route(self):
        (version,) = parse_qs(urlsplit(self.request.path).query).get("api-version", ["v1"])
        if self.match["v1"]:
            return version in ("v1", "preview") and not self.match["deployment"]
        if not re.fullmatch(r"\d{4}-\d\d-\d\d(-preview)?", version):
            return False
        if self.match["api"] == "/responses":
            return version >= "2025-03-01" and not self.match["deployment"]
        return bool(self.match["deployment"])

    def unwrapped(self, body):
        if self.match["deployment"]:
            return body | {"model": unquote(self.match["deployment"])}
        return body

    def no_model(self, name):
        return 404, "The API deployment for this resource does not exist."

    def error_body(self, status, message):
        codes = {"API deployment": "DeploymentNotFound", "content management policy": "content_filter"}
        code = next((code for sign, code in codes.items() if sign in message), str(status))
        return {"error": {"code": code, "message": message}}


class Bedrock(Direct):
    pattern = r"/model/(?P<model>[^/]+)/invoke(?P<stream>-with-response-stream)?"
    stream_type = "application/vnd.amazon.eventstream"

    def __init__(self, request, match):
        super().__init__(request, match)
        self.route = "/v1/messages"

    def refusal(self, content):
        authorization = self.request.headers["Authorization"] or ""
        if authorization.startswith("Bearer "):
            if self.request.owner.key not in (None, authorization.removeprefix("Bearer ")):
                return 403, "Authentication failed: Please make sure your API Key is valid."
            return None
        signed = re.fullmatch(
            r"AWS4-HMAC-SHA256 Credential=(\w+)/(\S+), SignedHeaders=(\S+), Signature=(\w+)", authorization
        )
        if not signed or signed[1] != AWS_KEY_ID:
            return 403, "The security token included in the request is invalid."
        _, scope, names, signature = signed.groups()
        if not scope.endswith(f"/{AWS_REGION}/bedrock/aws4_request"):
            return 403, "Credential should be scoped to a valid region."
        if signature != self._signature(scope, names, content):
            return 403, "The request signature we calculated does not match the signature you provided."
        return None

    def _signature(self, scope, names, content):
        """Signature Version 4, worked out from the request as it arrived."""
        request = self.request
        url = urlsplit(request.path)
        query = "&".join(sorted(url.query.split("&")))
        headers = "".join(f"{name}:{' '.join(request.headers[name].split())}\n" for name in names.split(";"))
        canonical = [request.command, quote(url.path), query, headers, names, hashlib.sha256(content).hexdigest()]
        digest = hashlib.sha256("\n".join(canonical).encode()).hexdigest()
        key = f"AWS4{AWS_SECRET}".encode()
        for part in scope.split("/"):
            key = hmac.digest(key, part.encode(), "sha256")
        text = "\n".join(["AWS4-HMAC-SHA256", request.headers["X-Amz-Date"], scope, digest])
        return hmac.digest(key, text.encode(), "sha256").hex()

    def unwrapped(self, body):
        require(body.get("anthropic_version"), "anthropic_version: Field required")
        require(not {"model", "stream"} & set(body), "Extra fields are not permitted")
        return body | {"model": unquote(self.match["model"]), "stream": bool(self.match["stream"])}

    def no_model(self, name):
        return 400, "The provided model identifier is invalid."

    def error_body(self, status, message):
        return {"message": message}

    def error_headers(self, status):
        names = {400: "Validation", 403: "InvalidSignature", 404: "ResourceNotFound", 429: "Throttling"}
        return {"x-amzn-ErrorType": f"{names.get(status, 'InternalServer')}Exception:"}

    def framed(self, event):
        chunk = {"bytes": base64.b64encode(json.dumps(event, ensure_ascii=False).encode()).decode(), "p": "abcdef"}
        return _aws_event({":message-type": "event", ":event-type": "chunk"}, chunk)

    def framed_error(self, message):
        headers = {":message-type": "exception", ":exception-type": "modelStreamErrorException"}
        return _aws_event(headers, {"message": message})


def _aws_event(headers, payload):
    """Two lengths and their checksum, the headers, the payload, and a checksum of it all."""
    text_type = 7
    head = b""
    for name, value in (headers | {":content-type": "application/json"}).items():
        head += bytes([len(name)]) + name.encode() + struct.pack(">BH", text_type, len(value)) + value.encode()
    body = json.dumps(payload).encode()
    lengths = struct.pack(">II", 16 + len(head) + len(body), len(head))
    message = lengths + struct.pack(">I", zlib.crc32(lengths)) + head + body
    return message + struct.pack(">I", zlib.crc32(message))


class Vertex(Direct):
    pattern = (
        r"/v1/projects/(?P<project>[^/]+)/locations/(?P<region>[^/]+)/publishers/anthropic"
        r"/models/(?P<model>[^/]+):(?P<method>streamRawPredict|rawPredict)"
    )

    def __init__(self, request, match):
        super().__init__(request, match)
        self.route = "/v1/messages"

    def refusal(self, content):
        if self.request.headers["Authorization"] != f"Bearer {self.request.owner.key or GOOGLE_TOKEN}":
            return 401, "Request had invalid authentication credentials."
        if (self.match["project"], self.match["region"]) != (GOOGLE_PROJECT, GOOGLE_REGION):
            return 403, f"Permission denied on resource project {self.match['project']}."
        return None

    def unwrapped(self, body):
        require(body.get("anthropic_version"), "anthropic_version: Field required")
        require("model" not in body, "model: Extra fields are not permitted")
        require(bool(body.get("stream")) == (self.match["method"] == "streamRawPredict"), "the method does not fit")
        return body | {"model": unquote(self.match["model"])}

    def no_model(self, name):
        return 404, f"Publisher Model `publishers/anthropic/models/{name}` was not found."

    def error_body(self, status, message):
        """Google's front door words these, and Anthropic's server the rest."""
        names = {401: "UNAUTHENTICATED", 403: "PERMISSION_DENIED", 404: "NOT_FOUND", 429: "RESOURCE_EXHAUSTED"}
        if status in names:
            return [{"error": {"code": status, "message": message, "status": names[status]}}]
        return super().error_body(status, message)


def google_token(content):
    """What Google's token endpoint answers to a service account's signed claim."""
    form = parse_qs(content.decode())
    claims = json.loads(base64.urlsafe_b64decode(form["assertion"][0].split(".")[1] + "=="))
    if claims["iss"].startswith("deleted@") or not claims["scope"].endswith("/auth/cloud-platform"):
        return 400, {"error": "invalid_grant", "error_description": "Invalid grant: account not found"}
    return 200, {"access_token": GOOGLE_TOKEN, "expires_in": 3600, "token_type": "Bearer"}


def service_for(request):
    for kind in (Ollama, Azure, Bedrock, Vertex):
        match = re.fullmatch(kind.pattern, urlsplit(request.path).path)
        if match:
            return kind(request, match)
    return Direct(request)
