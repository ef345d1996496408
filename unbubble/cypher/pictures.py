"""A list as a picture for Neo4j Browser. It can only colour nodes by label, so the picture has nodes of its own."""

from collections.abc import Sequence

from unbubble.cypher.browser import browser_link
from unbubble.cypher.database import Database, Transaction
from unbubble.cypher.erasures import Erasures
from unbubble.cypher.statements import statement
from unbubble.graph.updates import key_of

KEPT = 20  # pictures of a dataset


def picture_link(database: Database, dataset: str, user: str | None, entries: Sequence[Sequence[object]]) -> str:
    """A user's picture is stored, so that its link is short. A guest's is drawn and deleted by the link's own query."""
    picture = f"{key_of(repr((dataset, user, entries))) % 2**48:012x}"
    drawing = {"picture": picture, "you": "You" if user is None else f"User {user}", "entries": entries}
    if user is None or Erasures(database, dataset).among([user]):
        parts = statement("draw_picture"), statement("show_picture"), "UNION ALL", statement("drop_picture")
        return browser_link(database.address, " ".join(" ".join(parts).split()), **drawing)

    def draw(transaction: Transaction) -> None:
        transaction.run(statement("clear_pictures"), dataset=dataset, picture=picture, kept=KEPT - 1)
        query = f"{statement('draw_picture')}\n{statement('keep_picture')}"
        transaction.run(query, dataset=dataset, user=user, **drawing)

    database.transaction(draw)
    return browser_link(database.address, statement("show_picture"), picture=picture)
