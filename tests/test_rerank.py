import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from unbubble.graph.arrays import genre_entropy
from unbubble.graph.schema import Relation, Schema
from unbubble.graph.source import Catalogue
from unbubble.graph.values import ItemValues
from unbubble.recommender.candidates.eucpg import Paths, keep_best
from unbubble.recommender.filters import Selection
from unbubble.recommender.items import ItemList
from unbubble.recommender.query import Query, UserContext
from unbubble.recommender.request import Request
from unbubble.recommender.rerankers.genres import GenreDiversity
from unbubble.recommender.rerankers.steering import LongTail
from unbubble.recommender.settings import ListSettings


def ranked(scores, genres, k=10, strength=1.0, own_entropy=0.0, views=None):
    names = [str(node) for node in range(sum(genres.shape))]
    views = np.zeros(len(scores)) if views is None else views
    schema, blank = Schema(relations=[Relation(name="HAS_GENRE", kind="genre")]), [""] * len(scores)
    values = ItemValues(blank, blank)
    catalogue = Catalogue(
        "x", schema, names, names, views, genres.sum(0), lambda _: genres.nonzero(), 0, values, blank, None, None
    )
    context, request = UserContext.of_guest([], [], catalogue), Request(k=k, diversity=strength / 2)
    context.entropy = own_entropy
    query = Query(context, request, Selection(request, catalogue), ListSettings(outside_long_tail=1))
    items = ItemList.of(np.arange(len(scores)), catalogue).with_scores(scores).take(np.isfinite(scores))
    return GenreDiversity().rerank(query, LongTail(catalogue, None, query.settings).rerank(query, items)).rows.tolist()


@st.composite
def catalogues(draw):
    random = np.random.default_rng(draw(st.integers(0, 999)))
    items, genres = draw(st.integers(1, 200)), draw(st.integers(1, 8))
    scores = np.where(random.random(items) < draw(st.floats(0, 1)), -np.inf, random.normal(0, 3, items))
    return scores, random.random((items, genres)) < 0.3


@given(catalogues(), st.integers(1, 40), st.floats(0, 2))
def test_a_list_is_as_full_as_it_can_be_with_no_repeats_and_nothing_barred(catalogue, k, strength):
    scores, genres = catalogue
    items = ranked(scores, genres, k, strength)
    assert len(items) == len(set(items)) == min(k, np.isfinite(scores).sum())
    assert np.isfinite(scores[items]).all()


@given(catalogues(), st.integers(1, 40))
def test_no_diversity_is_the_plain_top_k(catalogue, k):
    scores, genres = catalogue
    assert ranked(scores, genres, k, 0) == [i for i in np.argsort(-scores)[:k] if np.isfinite(scores[i])]


@given(catalogues())
def test_a_longer_list_begins_with_the_shorter(catalogue):
    assert ranked(*catalogue, k=30)[:10] == ranked(*catalogue, k=10)


def test_the_cap_sees_through_items_with_several_genres():
    """The best 300 are all in genre 0, yet any ten of them have a high entropy."""
    genres = np.zeros((320, 12))
    genres[:300, 0] = 1
    for offset in (0, 5):
        genres[np.arange(320), 1 + (np.arange(320) + offset) % 11] = 1
    scores = -np.arange(320) / 20
    assert genre_entropy(genres[:10].sum(0)) > 2.5
    assert [genres[ranked(scores, genres, strength=s), 0].sum() for s in (0, 1, 2)] == [10, 7, 4]


def test_the_widest_setting_does_not_turn_the_ranking_over():
    """Relevance rises with popularity, and the discount takes back 60% of that."""
    scores = np.arange(50, dtype=np.float32)
    views = np.expm1(0.6 * np.float64(scores) / ListSettings().popularity_discount)
    assert ranked(scores, np.ones((50, 1)), strength=2, views=views) == list(range(49, 39, -1))


def test_the_floor_follows_the_users_own_entropy():
    genres, scores = np.eye(16).repeat(5, axis=0), -np.arange(80) / 4
    narrow, wide = (genre_entropy(genres[ranked(scores, genres, own_entropy=own)].sum(0)) for own in (1.0, 3.9))
    assert 2.1 <= narrow < 2.6 <= wide


def test_a_node_of_the_tree_gives_up_a_likelier_child_for_another_genre():
    genres = np.float32([[1, 0], [1, 0], [1, 0], [0, 1]])
    nodes = np.arange(4)
    paths = Paths(nodes, np.zeros(4, int), nodes, np.float32([0.35, 0.3, 0.2, 0.15]))
    assert [keep_best(paths, np.array([3]), genres, d, 0.01).node.tolist() for d in (0, 0.5)] == [[0, 1, 2], [0, 1, 3]]


def test_the_floor_is_one_that_a_page_can_reach():
    """With 40 categories, one to an item, a broad history has more entropy than ten items can."""
    scores, genres = -np.arange(200) / 20, np.eye(40)[np.arange(200) // 5]
    listed = ranked(scores, genres, 10, 1, own_entropy=5.2)
    assert np.exp(scores[listed]).sum() > 0.5 * np.exp(scores[:10]).sum()
    assert len({row // 5 for row in listed}) < 10
