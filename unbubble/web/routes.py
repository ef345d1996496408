"""Each route is one call of the Python API."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any

from fastapi import APIRouter, Body, Query, Request
from fastapi.responses import JSONResponse, Response

from unbubble.api import Unbubble
from unbubble.errors import UnbubbleError, UnreachableError
from unbubble.recommender.results import (
    Explanation,
    Favourites,
    Item,
    ItemDetails,
    Overview,
    Profile,
    Receipt,
    Result,
    ShownList,
)
from unbubble.studies.bubble import Bubble
from unbubble.studies.explore.explorer import Exploration
from unbubble.studies.explore.survey import Survey
from unbubble.web import forms
from unbubble.web.cards import cards
from unbubble.web.watching import Metrics
from unbubble.web.workers import Lane, Workers

USER = "/users/{user:path}"
"""An id may hold slashes."""


def routes(app: Unbubble, workers: Workers, metrics: Metrics, pictures: Sequence[str]) -> APIRouter:
    router = APIRouter(prefix="/api")

    async def answer(work: Callable[[], Result], lane: Lane = "quick") -> Response:
        return await workers.run(lambda: JSONResponse(work().to_dict()), lane)

    def shown(request: Request, **asked: Any) -> ShownList:
        listed = app.show(**asked)
        metrics.count_list(listed)
        request.scope["noted"].update(list_id=listed.list_id, model=listed.model, user=asked.get("user"))
        return listed

    @router.get(f"{USER}/recommendations", response_model=ShownList, tags=["lists"])
    async def recommend(user: str, asked: Annotated[forms.ListRequest, Query()], request: Request) -> Response:
        """The same list as `unbubble recommend USER --json`, or in an experiment, that of the user's arm."""
        return await answer(lambda: shown(request, user=user, **asked.given()))

    @router.post("/recommendations", response_model=ShownList, tags=["lists"])
    async def recommend_from_history(asked: forms.ListFor, request: Request) -> Response:
        """For a guest's favourites, of which nothing is stored; or for a user, with scores or long filters."""
        return await answer(lambda: shown(request, **asked.given()))

    @router.get(f"{USER}/explain", response_model=Explanation, tags=["lists"])
    async def explain(user: str, asked: Annotated[forms.Why, Query()]) -> Response:
        """Why an item is, or is not, in the user's list."""
        return await answer(lambda: app.explain(user, **asked.given()), lane="slow")

    @router.post("/browse", tags=["lists"])
    async def browse(asked: forms.ListFor) -> dict[str, str]:
        """A link to that list's paths in Neo4j Browser. It holds no password."""
        return {"link": await workers.run(lambda: app.browse(app.recommend(**asked.given())))}

    @router.post("/events", response_model=Receipt, tags=["events"], openapi_extra=forms.EVENTS_BODY)
    async def add_events(events: Annotated[list[Any], Body()]) -> Response:
        """They are on disk by the time that this answers, and change the very next list. Sending them again is safe.

        If any can't be used, none is stored, and the 422 names each in `faults`.
        """
        receipt = await workers.run(lambda: app.add_events(events), "write")
        metrics.count_events(receipt)
        return JSONResponse(receipt.to_dict())

    @router.post(f"{USER}/join", tags=["events"])
    async def join(user: str, joining: forms.Joining) -> dict[str, int]:
        """Gives an anonymous visitor's events and feedback, and their later events, to this user."""
        return await workers.run(lambda: app.join(joining.visitor, user), "write")

    @router.get(f"{USER}/profile", response_model=Profile, tags=["users"])
    async def profile(user: str) -> Response:
        """The user's latest items, genre mix and feedback."""
        return await answer(lambda: app.profile(user))

    @router.post(f"{USER}/feedback", response_model=Item, tags=["users"])
    async def give_feedback(user: str, opinion: forms.Opinion) -> Response:
        """It is on disk by the time that this answers, and changes the very next list."""
        return await answer(lambda: app.feedback(user, opinion.item, opinion.kind))

    @router.delete(f"{USER}/feedback", status_code=204, tags=["users"])
    async def undo_feedback(user: str, item: forms.Text) -> None:
        await workers.run(lambda: app.undo_feedback(user, item))

    @router.get(f"{USER}/data", tags=["users"])
    async def user_data(user: str) -> dict[str, Any]:
        """All that is held on the user."""
        return await workers.run(lambda: app.user_data(user), "slow")

    @router.delete(USER, tags=["users"])
    async def erase(user: str) -> dict[str, int]:
        """Erases the user for good, as `unbubble erase` does. Gives the counts."""
        return await workers.run(lambda: app.erase(user), "slow")

    @router.get(f"{USER}/bubble", response_model=Bubble, tags=["users"])
    async def bubble(user: str) -> Response:
        """The first call after a change to the data measures everyone, which takes some seconds."""
        return await answer(lambda: app.bubble(user), lane="slow")

    @router.post("/bubble", response_model=Bubble, tags=["users"])
    async def bubble_of_history(asked: forms.BubbleFor) -> Response:
        return await answer(lambda: app.bubble(**asked.given()), lane="slow")

    @router.get("/items", tags=["items"])
    async def search(asked: Annotated[forms.Searching, Query()]) -> list[Item]:
        return await workers.run(lambda: app.search(asked.q, asked.limit))

    @router.post("/cards", tags=["items"])
    async def look_up(asked: forms.Lookup) -> list[dict[str, Any]]:
        """Each item's title, genres and any picture."""
        return await workers.run(lambda: app.with_state(lambda state: cards(state.catalogue, asked.items, pictures)))

    @router.post("/favourites", response_model=Favourites, tags=["items"])
    async def favourites(export: forms.Export) -> Response:
        """What a guest liked and disliked, from their export. Nothing is stored."""
        return await answer(lambda: app.favourites(export.text.encode(errors="replace")), "slow")

    @router.get("/items/{item:path}", response_model=ItemDetails, tags=["items"])
    async def details(item: str) -> Response:
        return await answer(lambda: app.item(item))

    @router.patch("/items/{item:path}", response_model=ItemDetails, tags=["items"])
    async def update_item(item: str, changes: Annotated[dict[str, Any], Body(examples=[forms.CHANGES])]) -> Response:
        """Changes `title`, `available` or any attribute at once, and creates the item if it is new."""
        return await answer(lambda: app.update_item(item, changes), "write")

    @router.get("/explore", response_model=Exploration, tags=["items"])
    async def explore(asked: Annotated[forms.Exploring, Query()]) -> Response:
        """A favourite's nearest relative in each genre, or in each value of another attribute."""
        given = asked.given()
        if given.pop("similar", False):
            given["across"] = None
        return await answer(lambda: app.explore(**given), lane="slow")

    @router.post("/surveys", status_code=204, tags=["items"])
    async def answer_survey(survey: Survey) -> None:
        """What someone thought of an explored list, each answer from 1 to 5."""
        await workers.run(lambda: app.answer_survey(**survey.model_dump()))

    @router.get("/dataset", response_model=Overview, tags=["service"])
    async def dataset() -> Response:
        return await answer(app.overview)

    @router.get("/health", tags=["service"])
    async def health() -> dict[str, str]:
        """The process is up."""
        return {"status": "ok"}

    @router.get("/ready", tags=["service"])
    async def ready() -> dict[str, str]:
        """503 unless a list can be made."""
        try:
            await workers.run(lambda: app.recommend(liked=[], k=1))
        except UnbubbleError as error:  # this route needs no token, so it says no more
            raise UnreachableError("No list can be served just now.") from error
        return {"status": "ready"}

    return router
