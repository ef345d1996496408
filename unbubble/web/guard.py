"""What every request must pass before it reaches a route."""

import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_BODY = 256 * 1024
LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")
OPEN_TO_ALL = ("/api/health", "/api/ready")
POLICY = (
    "default-src 'self'; img-src 'self' data:; object-src 'none'; base-uri 'none'; form-action 'self'; "
    "frame-ancestors 'none'"
)
DOCS_POLICY = f"{POLICY}; script-src 'self' 'unsafe-inline'; style-src 'self' 'unsafe-inline'"


class Guard:
    """With no token, only this machine's own names are answered, which also stops DNS rebinding."""

    def __init__(self, app: ASGIApp, token: str | None, host: str) -> None:
        self.app, self.token, self.names = app, token, (*LOOPBACK_NAMES, host)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)

        async def send_safely(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers["Content-Security-Policy"] = DOCS_POLICY if scope["path"] == "/docs" else POLICY
                headers["X-Content-Type-Options"], headers["Referrer-Policy"] = "nosniff", "same-origin"
                headers["Cache-Control"] = "no-store" if scope["path"].startswith("/api/") else "no-cache"
            await send(message)

        body, refusal = b"", self._refusal(scope)
        while not refusal:
            message = await receive()
            body += message.get("body", b"")
            refusal = TOO_LARGE if len(body) > MAX_BODY else None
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
        if not self.token and host.rsplit(":", not host.endswith("]"))[0].strip("[]") not in self.names:
            return 403, "This service answers only to localhost. To reach it by another name, set UNBUBBLE_TOKEN."
        foreign = headers.get("origin", f"//{host}").lower().partition("//")[2] != host
        if foreign or (api and headers.get("sec-fetch-site", "none") not in ("none", "same-origin")):
            return 403, "Another site's page may not use this service. Call it from your own server."
        given = headers.get("authorization", "").encode("latin-1")
        if (
            self.token
            and api
            and scope["path"] not in OPEN_TO_ALL
            and not secrets.compare_digest(given, f"Bearer {self.token}".encode())
        ):
            return 401, "Send the service's token, as the header Authorization: Bearer TOKEN."
        length = headers.get("content-length", "0")
        return TOO_LARGE if not length.isdigit() or int(length) > MAX_BODY else None


TOO_LARGE = 413, f"A request's body may hold at most {MAX_BODY // 1024} KB."
