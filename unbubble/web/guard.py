"""What every request must pass before it reaches a route."""

import math
import os
import re
from collections.abc import Sequence
from secrets import compare_digest

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from unbubble.errors import InputError

MAX_BODY = 256 * 1024
MAX_EXPORT = 4096 * 1024
LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")
OPEN_TO_ALL = ("/api/health", "/api/ready")
POLICY = (
    "default-src 'self'; img-src 'self' data:; object-src 'none'; base-uri 'none'; form-action 'self'; "
    "frame-ancestors 'none'"
)
DOCS_POLICY = f"{POLICY}; script-src 'self' 'unsafe-inline'; style-src 'self' 'unsafe-inline'"
SHORTEST_TOKEN = 16
FULL = "UNBUBBLE_TOKEN"
READING = (
    r"GET /api/(users/.+/recommendations|explore|items(/.+)?|dataset)|GET /metrics|"
    r"POST /api/(recommendations|cards|favourites)"
)
SENDING = r"POST /api/(events|surveys|users/.+/(feedback|join))|DELETE /api/users/.+/feedback"
ALLOWED = {FULL: r".*", "UNBUBBLE_EVENTS_TOKEN": f"{READING}|{SENDING}", "UNBUBBLE_READ_TOKEN": READING}
"""The methods and paths that each variable's token opens."""
Tokens = dict[str, str]


def read_tokens() -> Tokens:
    tokens = {name: os.environ[name] for name in ALLOWED if os.environ.get(name)}
    for name, token in tokens.items():
        if len(token) < SHORTEST_TOKEN or not token.isascii():
            raise InputError(
                f"{name} needs {SHORTEST_TOKEN} ASCII characters or more. `openssl rand -hex 16` makes one."
            )
    if len(set(tokens.values())) < len(tokens):
        raise InputError(f"{' and '.join(tokens)} must differ, or the limits would mean nothing.")
    return tokens


class Guard:
    """With no token, only this machine's own names are answered, which also stops DNS rebinding."""

    def __init__(self, app: ASGIApp, tokens: Tokens, host: str, pictures: Sequence[str]) -> None:
        self.app, self.tokens, self.names = app, tokens, (*LOOPBACK_NAMES, host)
        self.policy = POLICY.replace("data:", " ".join(["data:", *pictures]))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)

        async def send_safely(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers["Content-Security-Policy"] = DOCS_POLICY if scope["path"] == "/docs" else self.policy
                headers["X-Content-Type-Options"], headers["Referrer-Policy"] = "nosniff", "same-origin"
                headers["Cache-Control"] = "no-store" if scope["path"].startswith("/api/") else "no-cache"
            await send(message)

        body, refusal = b"", self._refusal(scope)
        while not refusal:
            message = await receive()
            body += message.get("body", b"")
            refusal = _too_large(scope, len(body))
            if not message.get("more_body"):
                break
        if refusal:
            headers = {"Connection": "close"} | ({"WWW-Authenticate": "Bearer"} if refusal[0] == 401 else {})
            return await JSONResponse({"detail": refusal[1]}, refusal[0], headers)(scope, receive, send_safely)
        unread: list[Message] = [message | {"body": body} if message["type"] == "http.request" else message]  # type: ignore[operator]

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        return await self.app(scope, replay, send_safely)

    def _refusal(self, scope: Scope) -> tuple[int, str] | None:
        headers, api = Headers(scope=scope), scope["path"].startswith("/api/")
        host = headers.get("host", "").lower()
        if not self.tokens and host.rsplit(":", not host.endswith("]"))[0].strip("[]") not in self.names:
            return 403, "This service answers only to localhost. To reach it by another name, set UNBUBBLE_TOKEN."
        foreign = headers.get("origin", f"//{host}").lower().partition("//")[2] != host
        if foreign or (api and headers.get("sec-fetch-site", "none") not in ("none", "same-origin")):
            return 403, "Another site's page may not use this service. Call it from your own server."
        if self.tokens and (api or scope["path"] == "/metrics") and scope["path"] not in OPEN_TO_ALL:
            given = headers.get("authorization", "").encode("latin-1")
            held = [name for name, token in self.tokens.items() if compare_digest(given, f"Bearer {token}".encode())]
            if not held:
                return 401, "Send the service's token, as the header Authorization: Bearer TOKEN."
            if not re.fullmatch(ALLOWED[held[0]], f"{scope['method']} {scope['path']}", re.DOTALL):
                return 403, f"{held[0]} does not allow this. It needs {FULL}."
        length = headers.get("content-length", "0")
        return _too_large(scope, int(length) if length.isdigit() else math.inf)


def _too_large(scope: Scope, length: float) -> tuple[int, str] | None:
    limit = MAX_EXPORT if scope["path"] == "/api/favourites" else MAX_BODY
    return (413, f"A request's body may hold at most {limit // 1024:,} KB.") if length > limit else None
