"""The ASGI application."""

import mimetypes
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.responses import HTMLResponse, JSONResponse, Response
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline
from prometheus_client import CONTENT_TYPE_LATEST

from unbubble.api import Unbubble
from unbubble.errors import AmbiguousError, BadEventsError, DatabaseError, InputError, NotFoundError, UnbubbleError
from unbubble.progress import log
from unbubble.recommender.results import Item
from unbubble.web.guard import MAX_BODY, Guard, Tokens
from unbubble.web.routes import routes
from unbubble.web.watching import Metrics, Watch
from unbubble.web.workers import Workers

DESCRIPTION = (
    'Diverse lists, with a true reason for every item. An error is `{"detail": "..."}`: 404 for an unknown user or '
    f"item, 422 for a bad value, 413 for a body over {MAX_BODY // 1024} KB, and 503 while Neo4j is down."
)
MANUAL_FILES = "static-offline-docs"
MEDIA_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
"""Windows takes these from its registry, where `.js` is often plain text, which no browser runs as a module."""


def application(
    app: Unbubble, tokens: Tokens, host: str, metrics: Metrics, logged: str, pictures: Sequence[str] = ()
) -> FastAPI:
    workers = Workers(app.database)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        workers.start()
        yield
        workers.stop()

    service = FastAPIOffline(
        title="unbubble",
        version=version("unbubble"),
        description=DESCRIPTION,
        docs_url=None,
        redoc_url=None,
        static_url=f"/{MANUAL_FILES}",
        servers=[{"url": "."}],
        lifespan=lifespan,
        exception_handlers={UnbubbleError: _refused, RequestValidationError: _invalid},
    )
    shown_in_docs = [Depends(HTTPBearer(auto_error=False))] if tokens else []
    service.include_router(routes(app, workers, metrics, pictures), dependencies=shown_in_docs)
    service.add_api_route("/docs", _manual, include_in_schema=False)
    service.add_api_route(
        "/metrics", lambda: Response(metrics.exposition(), media_type=CONTENT_TYPE_LATEST), include_in_schema=False
    )
    for suffix, kind in MEDIA_TYPES.items():
        mimetypes.add_type(kind, suffix)
    service.mount("/", StaticFiles(packages=[("unbubble.web", "static")], html=True))
    service.add_middleware(Guard, tokens=tokens, host=host, pictures=pictures)
    service.add_middleware(Watch, metrics=metrics, logged=logged)
    _add_examples(service, app.search("", 1))
    return service


def _add_examples(service: FastAPI, popular: Sequence[Item]) -> None:
    """Bodies that work as they stand, in place of those that the manual would make up."""
    item = popular[0].item if popular else "1"
    guest = {"liked": [item]}
    examples = {
        "/api/recommendations": guest | {"k": 5},
        "/api/browse": guest,
        "/api/bubble": guest,
        "/api/cards": {"items": [item]},
        "/api/favourites": {"text": item},
        "/api/events": [{"user": "someone-new", "item": item}],
        "/api/users/{user}/feedback": {"item": item, "kind": "like"},
        "/api/users/{user}/join": {"visitor": "a-visitor"},
        "/api/surveys": {"favourite": item, "across": None, "diverse": 4},
    }
    for path, example in examples.items():
        service.openapi()["paths"][path]["post"]["requestBody"]["content"]["application/json"]["example"] = example


async def _manual() -> HTMLResponse:
    """Every address in it is relative, so that it works behind a proxy's path prefix."""
    return get_swagger_ui_html(
        title="unbubble's API",
        openapi_url="openapi.json",
        swagger_js_url=f"{MANUAL_FILES}/swagger-ui-bundle.js",
        swagger_css_url=f"{MANUAL_FILES}/swagger-ui.css",
        swagger_favicon_url="icon.svg",
        swagger_ui_parameters={"validatorUrl": None},
    )


async def _refused(_: Request, error: UnbubbleError) -> JSONResponse:
    if isinstance(error, BadEventsError):
        faults = [{"index": index, "detail": _sendable(fault)} for index, fault in error.faults.items()]
        return JSONResponse({"detail": _sendable(str(error)), "stored": 0, "faults": faults}, 422)
    if isinstance(error, InputError | NotFoundError):
        choices = {"choices": error.choices} if isinstance(error, AmbiguousError) else {}
        return JSONResponse({"detail": _sendable(str(error)), **choices}, 422 if isinstance(error, InputError) else 404)
    if not isinstance(error, DatabaseError):
        log.error("%s", error)
    return JSONResponse({"detail": str(error)}, 503, {"Retry-After": "2"})


async def _invalid(_: Request, error: RequestValidationError) -> JSONResponse:
    """In the same shape as every other error, and without sending the input back."""
    faults = (f"{'.'.join(map(str, fault['loc'][1:]))[:80] or 'body'}: {fault['msg']}." for fault in error.errors()[:3])
    return JSONResponse({"detail": _sendable(" ".join(faults))}, 422)


def _sendable(text: str) -> str:
    return text.encode(errors="replace").decode()
