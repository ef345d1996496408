"""What makes large data and GPUs affordable must not change the answers."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
import torch
from builders import NARROW, graph_of, planted_graph, train
from hypothesis import given
from hypothesis import strategies as st
from torch.overrides import TorchFunctionMode

from unbubble.gnn import sampling
from unbubble.gnn.backend import runs
from unbubble.gnn.batches import Batches, histories_of
from unbubble.gnn.embeddings import GraphEmbeddings
from unbubble.gnn.hops import ModuleIndex
from unbubble.gnn.indexing import distinct, sparse_rows
from unbubble.gnn.network import Network
from unbubble.gnn.objective import _SoftmaxLoss
from unbubble.gnn.rmsprop import RowRMSprop
from unbubble.gnn.settings import TrainSettings
from unbubble.gnn.train import _share
from unbubble.gnn.walk import Walk
from unbubble.graph.snapshot import Snapshot
from unbubble.recommender.engine import Recommender
from unbubble.recommender.placement import PlacedModel
from unbubble.recommender.query import UserContext
from unbubble.recommender.request import Request
from unbubble.recommender.settings import ListSettings
from unbubble.studies.vectors.skipgram import Corpus, Factors, skipgram


@pytest.fixture(scope="module", params=[10**6, 0], ids=["whole table", "by rows"])
def sampled(request):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("unbubble.gnn.devices.VAST_ON_A_CPU", request.param)
        patch.setattr("unbubble.gnn.devices.LARGE_ON_A_CPU", 0)
        patch.setattr(sampling, "SAMPLED", 32)
        return train(planted_graph(), NARROW)


@pytest.mark.parametrize(
    "settings",
    [ListSettings(walk_weight=0, unreached_penalty=0), ListSettings(encoder_weight=0, walk_weight=1)],
    ids=["encoder", "walk"],
)
def test_a_sampled_softmax_on_sampled_subgraphs_finds_the_planted_answer(sampled, settings):
    recommender = Recommender(sampled, Snapshot(planted_graph()), settings)
    for user in range(24):
        assert {entry.item[0] for entry in recommender.recommend(f"u{user}", 3, 0).items} == {str(user % 8)}


@pytest.mark.parametrize("events", [[("1", "a", 5)], [(user, item, 5) for user in "12345" for item in "ab"]])
def test_sampling_copes_with_no_facts_and_with_no_paths(events, monkeypatch):
    monkeypatch.setattr("unbubble.gnn.devices.LARGE_ON_A_CPU", 0)
    assert np.isfinite(train(graph_of("x", "abc", events), TrainSettings(steps=5)).item_vectors).all()


@torch.no_grad()
def test_a_sample_reads_the_same_histories_and_estimates_the_whole_softmax(sample, monkeypatch):
    monkeypatch.setattr(sampling, "SAMPLED", 60)
    source = Snapshot(sample)
    numbering = ModuleIndex(sample.schema.walked, source.catalogue)
    embeddings = GraphEmbeddings(source, numbering, 16, "cpu", sparse=True).eval()
    _, batch = next(Batches(sample, TrainSettings(batch=8), "cpu").after(0))
    whole, sampler = sampling.all_items(embeddings, batch), sampling.ItemSampler(sample.views, "cpu")
    parts = [sampler(embeddings, batch) for _ in range(200)]

    assert {len(part.output) for part in parts} <= {60, 61, 62}
    assert torch.allclose(parts[0].windows.total(parts[0].input), whole.windows.total(whole.input), atol=1e-4)
    some = torch.tensor([0, 7, len(sample.items) + 3])
    assert torch.allclose(parts[0].nodes(some), whole.nodes(some))
    totals = [float((5 * s.output[:, 0] + s.bias).exp().sum()) for s in (whole, *parts)]
    assert np.mean(totals[1:]) == pytest.approx(totals[0], rel=0.03)
    targets = [float((batch.weight * part.importance).sum()) for part in parts]
    assert np.mean(targets) == pytest.approx(float(batch.weight.sum()), rel=0.03)


def test_the_softmax_loss_has_the_value_and_the_gradient_that_autograd_gives():
    random = torch.Generator().manual_seed(0)
    logits = torch.randn(3, 2, 9, generator=random).requires_grad_()
    seen, target = torch.rand(3, 2, 9, generator=random) < 0.3, torch.randint(9, (3, 2, 5), generator=random)
    weight = torch.rand(3, 2, 5, generator=random) * ~seen.gather(2, target)
    fused = _SoftmaxLoss.apply(logits.clone(), seen, target, weight)
    plain = -(logits.masked_fill(seen, -1e4).log_softmax(2).gather(2, target) * weight).sum()
    assert torch.allclose(fused, plain)
    assert torch.allclose(*(torch.autograd.grad(2 * loss, logits)[0] for loss in (fused, plain)), atol=1e-6)


def test_a_row_that_was_not_read_stays_and_later_catches_up_with_its_decay():
    table = torch.nn.Parameter(torch.ones(3, 2))
    optimiser = RowRMSprop(table, lr=0.1, beta=0.9, weight_decay=0.5)
    for row, pull in ((0, 1), (0, 1), (1, 0)):
        table.grad = None
        (pull * sparse_rows(table, torch.tensor([row]))[0]).sum().backward()
        optimiser.step()
    assert table[:, 0].tolist() == pytest.approx([(0.95 - 0.1) * 0.95 - 0.1, 0.95**3, 1])


def test_the_shares_of_two_processes_divide_the_events_and_agree_on_the_catalogue(sample):
    shares = [_share(sample, rank, 2) for rank in range(2)]
    assert not set(shares[0].events["user"]) & set(shares[1].events["user"])
    assert [len(share.events) for share in shares] == pytest.approx([len(sample.events) / 2] * 2, rel=0.02)
    assert sum(len(share.events) for share in shares) == len(sample.events)
    assert all(np.array_equal(pickle.loads(pickle.dumps(share)).views, sample.views) for share in shares)


def test_the_walk_over_a_subgraph_is_the_walk_over_the_whole(model, sample):
    source = Snapshot(sample)
    placed, anchors = (
        PlacedModel(model, source),
        histories_of(sample).latest(torch.tensor([0, 5]), torch.zeros(2).bool())[1],
    )
    anchors = type(anchors)._make(column[..., :2] for column in anchors)
    user = torch.randn(2, 8, generator=torch.Generator().manual_seed(0))
    walks = [Walk(source, placed.modules, "cpu", anchors=around) for around in (None, anchors)]
    hops, nodes, relations = (
        Network.of(model.network, model.description).hops,
        torch.tensor(placed.nodes),
        torch.tensor(placed.relations),
    )
    whole, part = (walk(hops, user, anchors, nodes[walk.nodes], relations) for walk in walks)
    assert len(part.items) < len(whole.items)
    assert torch.allclose(part.to(whole.items.expand(2, -1)), whole.to_items, atol=1e-6)


def test_item_vectors_are_the_same_from_some_rows_as_from_whole_tables(monkeypatch):
    graph = planted_graph()
    monkeypatch.setattr("unbubble.studies.vectors.skipgram.FULL_SOFTMAX_UP_TO", 0)
    monkeypatch.setattr("unbubble.studies.vectors.skipgram.fast_bfloat16", lambda _: False)
    corpus, item = Corpus(*(graph.events[name].to_numpy() for name in ("item", "user", "time")), 64), np.arange(64)
    factors = Factors(item, item // 8, np.ones(64, np.float32), 8)
    whole = skipgram(corpus, 16, 20, factors, device="cpu")
    monkeypatch.setattr("unbubble.gnn.devices.LARGE_ON_A_CPU", 0)
    for table, expected in zip(skipgram(corpus, 16, 20, factors, device="cpu"), whole, strict=True):
        assert table == pytest.approx(expected, abs=1e-3)


class Waits(TorchFunctionMode):
    """Counts the calls that, on a GPU, copy to or from the host or need a size from the device."""

    NAMES = frozenset(
        [
            "tensor",
            "as_tensor",
            "item",
            "tolist",
            "numpy",
            "cpu",
            "nonzero",
            "unique",
            "bincount",
            "__bool__",
            "__int__",
            "__float__",
        ]
    )

    def __init__(self):
        super().__init__()
        self.count = 0

    def __torch_function__(self, function, _, arguments=(), keywords=None):
        name, keywords = function.__name__, keywords or {}
        masked = name == "__getitem__" and getattr(arguments[1], "dtype", None) == torch.bool
        unsized = name == "repeat_interleave" and keywords.get("output_size") is None
        self.count += name in self.NAMES or masked or unsized
        return function(*arguments, **keywords)


def test_no_training_step_waits_for_the_device(sample, monkeypatch):
    waits, counts = Waits(), []

    def watched(steps, *_):
        for step in steps:
            counts.append(waits.count)
            yield step

    monkeypatch.setattr("unbubble.gnn.train.track", watched)
    with waits:
        train(sample, TrainSettings(steps=8, batch=16, walk_from=0.1))
    assert counts[0] > 0
    assert len(counts) == 8
    assert counts[2] == counts[-1]  # the optimisers make their state in the first two


def test_a_step_and_a_reading_make_every_tensor_on_their_own_device(model, sample, monkeypatch):
    """One made on the default device, which here holds no values, could not meet the others."""

    def elsewhere(steps, *_):
        with torch.device("meta"):
            yield from steps

    monkeypatch.setattr("unbubble.gnn.train.track", elsewhere)
    for large in (10**6, 0):
        monkeypatch.setattr("unbubble.gnn.devices.LARGE_ON_A_CPU", large)
        assert np.isfinite(train(sample, TrainSettings(steps=3, batch=16, walk_from=0.1)).item_vectors).all()
    source = Snapshot(sample)
    linear = replace(model, factors=model.item_vectors / 99)
    recommender = Recommender(linear, source, ListSettings(linear_weight=1), device="cpu:0")  # as for a card
    with torch.device("meta"):
        (reading,) = recommender.encode([UserContext.of("1", source)])
    assert np.isfinite(reading.logits.on_census + reading.ease[0].on_census).all()


def test_a_block_of_users_gets_the_scores_that_each_gets_alone(model, sample):
    source = Snapshot(sample)
    recommender = Recommender(model, source)
    contexts = [UserContext.of(user, source, now=2 * 10**18 * (n % 2)) for n, user in enumerate(source.users[:110])]
    contexts.insert(3, UserContext.of_guest([], [4], source.catalogue))
    outcomes = list(recommender.run(contexts, Request()))
    assert [outcome.query.context for outcome in outcomes] == contexts
    for query, ranked, _ in outcomes:
        (alone,) = recommender.run([query.context], Request())
        assert ranked.scores == pytest.approx(alone.ranked.scores, abs=1e-4)


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 4)), min_size=1))
def test_the_fast_ways_of_indexing_agree_with_the_plain_ones(pairs):
    starts, counts = torch.tensor(pairs).T
    index, owner = runs(starts, counts, int(counts.sum()))
    expected = [(start + step, run) for run, (start, count) in enumerate(pairs) for step in range(count)]
    assert list(zip(index.tolist(), owner.tolist(), strict=True)) == expected
    assert all(map(torch.equal, distinct(starts, 10), starts.unique(return_inverse=True), strict=False))
    assert all(map(np.array_equal, runs(starts.numpy(), counts.numpy()), (index, owner), strict=False))
