"""What a relative shares with the favourite: a true path where there is one, and otherwise words."""

from collections.abc import Callable, Iterator

import numpy as np

from unbubble.graph.source import Catalogue, GraphSource, Ints
from unbubble.recommender.explain.links import Citation, links_between, sentence
from unbubble.recommender.results import Path
from unbubble.recommender.settings import ListSettings
from unbubble.studies.vectors.text import Documents

WORDS = 4
WIDEST = 1 / 3  # of the catalogue
REUSE = 0.3
TELLING = 0.2
"""A link of less appeal, through something very common, is backed up with words."""
BY_ORDER = "No path or word joins them: only their vectors are near."


def shared(
    source: GraphSource, favourite: int, items: Ints, documents: Callable[[], Documents]
) -> Iterator[tuple[str, Path | None]]:
    catalogue, schema = source.catalogue, source.catalogue.schema
    stated = [relation.name for relation in schema.relations if relation.kind != "feature" and not relation.learnt]
    edges = source.expand(np.unique([favourite, *items]), [*stated, schema.also])
    reach = np.append(np.zeros(catalogue.items), catalogue.reach)
    genre = np.isin(edges.relation, [code for code, r in enumerate(schema.relations) if r.kind == "genre"])
    edges = edges.take(genre | (reach[edges.tail] <= max(2, WIDEST * catalogue.items)))
    own, anchors = edges.take(edges.head != favourite), edges.take(edges.head == favourite)
    found = links_between(items, own, np.array([favourite]), anchors, catalogue, ListSettings())
    used: list[int | None] = []
    for item in items.tolist():
        links = {found.citation(link, catalogue): found.appeal[link] for link in np.flatnonzero(found.item == item)}
        cited = max(links, key=lambda link: links[link] * REUSE ** used.count(link.entity), default=None)
        words = [] if cited and links[cited] >= TELLING else _common_words(documents(), favourite, item)
        if cited:
            used.append(cited.entity)
            words = [word for word in words if word not in catalogue.names[cited.entity or item].casefold()]
        said = [_reason(cited, item, catalogue)] if cited else []
        if len(words) > bool(cited):
            said.append(f"They share the word{'s' * (len(words) > 1)} {', '.join(f'“{word}”' for word in words)}.")
        yield " ".join(said) or BY_ORDER, cited and Path(cited.relations, cited.nodes(item, catalogue))


def _reason(cited: Citation, item: int, catalogue: Catalogue) -> str:
    clause = cited.clause(catalogue, cited.anchor_name(item, catalogue))
    return sentence(clause[0].upper() + clause[1:] if clause.startswith(("both ", "they ")) else clause)


def _common_words(documents: Documents, one: int, other: int) -> list[str]:
    tfidf = documents.tfidf
    a, b = (slice(*tfidf.indptr[row : row + 2]) for row in (one, other))
    common, in_a, in_b = np.intersect1d(tfidf.indices[a], tfidf.indices[b], return_indices=True)
    weight = tfidf.data[a][in_a] * tfidf.data[b][in_b]
    words = (documents.vocabulary[word] for word in common[np.argsort(-weight, kind="stable")])
    return [word for word in words if word.isalpha()][:WORDS]
