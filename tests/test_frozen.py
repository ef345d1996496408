"""Serving runs the formulas of training on NumPy's arrays. These check that the two libraries agree."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import torch
from threadpoolctl import ThreadpoolController

from unbubble.cpus import small_products
from unbubble.gnn.frozen import FrozenRanker
from unbubble.gnn.histories import Histories
from unbubble.gnn.network import Network, arrays_of
from unbubble.gnn.ranker_training import TorchRanker
from unbubble.gnn.settings import TrainSettings
from unbubble.graph.snapshot import Snapshot
from unbubble.recommender.engine import Recommender
from unbubble.recommender.query import UserContext
from unbubble.recommender.settings import ListSettings


def with_random_weights(module, seed):
    generator = torch.Generator().manual_seed(seed)
    for weights in module.eval().requires_grad_(False).state_dict().values():
        weights.normal_(0, 0.5, generator=generator)
    return module


@pytest.mark.parametrize("seed", range(5))
def test_random_histories_give_the_same_windows_states_and_first_hops(seed):
    random = np.random.default_rng(seed)
    lengths = np.array([1, *random.integers(1, 600, 7)])
    events = lengths.sum()
    level = random.integers(1, 6, events)
    time = (2 ** random.integers(0, 22, events) - random.integers(0, 2, events)).cumsum() * 10**9
    columns = lengths, random.integers(0, 50, events), level, time, level > 2, 50
    vectors = random.normal(size=(50, 16)).astype(np.float32)
    returning, entropy = random.random(8) < 0.5, 4 * random.random(8, np.float32)
    network = with_random_weights(Network(2, TrainSettings(width=16, hop_width=8)), seed)

    def results(network, move):
        windows, anchors = Histories(*columns, move).latest(move(np.arange(8)), move(returning))
        states = network.encoder.states(windows, move(vectors))[:, 0]
        user, nodes = network.hops.user(states, move(entropy)), network.hops.to_hop_space(move(vectors))
        return *windows, *anchors, states, network.hops.first_hop(user, anchors, nodes, nodes[:4])

    for array, tensor in zip(results(network.frozen(), np.asarray), results(network, torch.as_tensor), strict=True):
        assert array.dtype == tensor.numpy().dtype
        np.testing.assert_allclose(array, tensor, atol=1e-4)


def test_the_ranker_gives_the_same_logits():
    net = with_random_weights(TorchRanker(5, 3), 0)
    net.highest = net.lowest + 1
    frozen = FrozenRanker(arrays_of(net))
    inputs = [np.random.default_rng(0).normal(size=shape).astype(np.float32) for shape in ((9, 5), 5, 3)]
    np.testing.assert_allclose(frozen.correction(*inputs), net.correction(*map(torch.tensor, inputs)), atol=1e-4)
    np.testing.assert_allclose(frozen.weights(inputs[2]), net.weights(torch.tensor(inputs[2])), atol=1e-5)


def test_a_block_is_read_alike_on_a_device_and_in_numpy(model, sample):
    source, linear = Snapshot(sample), replace(model, factors=model.item_vectors / 9)
    contexts = [UserContext.of(user, source) for user in source.users[:20]]
    readers = (Recommender(linear, source, ListSettings(linear_weight=1), device=name) for name in ("cpu", "cpu:0"))
    for plain, on_device in zip(*(reader.encode(contexts) for reader in readers), strict=True):
        for ours, theirs in zip((plain.logits, *plain.ease), (on_device.logits, *on_device.ease), strict=True):
            np.testing.assert_allclose(ours.on_census, theirs.on_census, atol=1e-4)
        np.testing.assert_allclose(plain.policy.first_hop, on_device.policy.first_hop, atol=1e-5)


def test_lists_in_several_threads_leave_the_callers_blas_as_it_was():
    blas = ThreadpoolController().select(user_api="blas")

    @small_products()
    def threads_inside(_):
        return min(pool.num_threads for pool in blas.lib_controllers)

    usual = blas.info()
    assert threads_inside(0) == 1
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(threads_inside, range(500)))
    assert blas.info() == usual
