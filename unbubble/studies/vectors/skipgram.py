"""multifactor2vec (Pardos and Jiang 2019). With no factors it is plain skip-gram, and it learns word vectors too.

A token's input is its own vector plus the mean of its factors' for each kind of factor, and a softmax over the output
vectors predicts the tokens around it.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from unbubble.gnn.backend import rows
from unbubble.gnn.bags import EntityBags
from unbubble.gnn.devices import fast_bfloat16, is_large, keeping_memory, reproducibly, usable_device
from unbubble.gnn.indexing import sparse_rows
from unbubble.graph.source import Floats, Ints
from unbubble.progress import track

WINDOW = 10
CENTRES, CONTEXTS = 512, 128
"""Tokens in a step, and the neighbours drawn for each from all its occurrences."""
FULL_SOFTMAX_UP_TO, SAMPLED = 5000, 2048
RESHUFFLES = 12
TEMPER = 0.5
"""Tokens are drawn by this power of their frequency, as word2vec thins out the commonest."""
LEARNING_RATE, WEIGHT_DECAY = 0.01, 0.1


class Corpus(NamedTuple):
    token: Ints
    sequence: Ints
    """Ascending."""
    moment: Ints
    """Ascending within a sequence. Tokens of one moment have no order."""
    vocabulary: int


class Factors(NamedTuple):
    """Which of `factors` each token has, and with what weight. Sorted by token."""

    token: Ints
    factor: Ints
    weight: Floats
    factors: int


NO_FACTORS = Factors(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0, np.float32), 0)


class Learnt(NamedTuple):
    """Zero for a token or factor that was never seen beside another token."""

    own: Floats
    output: Floats
    factors: Floats


def skipgram(
    corpus: Corpus, size: int, steps: int, factors: Factors = NO_FACTORS, seed: int = 0, device: str | None = None
) -> Learnt:
    device = usable_device(device)
    with reproducibly(seed, device), keeping_memory():
        model, windows = _Model(corpus.vocabulary, size, factors, device).to(device), _Windows(corpus, device)
        for table in (model.own, model.output, model.factors) if model.sparse else ():
            table.grad = torch.zeros_like(table)  # AdamW needs a dense one
        optimiser = torch.optim.AdamW(
            model.parameters(), LEARNING_RATE, (0.9, 0.98), weight_decay=WEIGHT_DECAY, fused=True
        )
        schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, steps)
        for step in track(range(steps if len(windows.token) else 0), steps, "Learning vectors"):
            if step % -(-steps // RESHUFFLES) == 0:
                windows.shuffle_ties()
            optimiser.zero_grad(set_to_none=not model.sparse)
            with torch.autocast(torch.device(device).type, torch.bfloat16, enabled=fast_bfloat16(device)):
                loss = model(*windows.draw(), windows.chance)
            loss.backward()
            optimiser.step()
            schedule.step()
    seen = (windows.count > 0)[:, None]
    return Learnt(*(table.detach().cpu().numpy() for table in (model.own * seen, model.output * seen, model.factors)))


class _Windows:
    def __init__(self, corpus: Corpus, device: str) -> None:
        lengths = np.bincount(corpus.sequence, minlength=1)
        token, sequence, moment = (column[lengths[corpus.sequence] > 1] for column in corpus[:3])
        tie = np.cumsum((np.diff(sequence, prepend=-1) != 0) | (np.diff(moment, prepend=0) != 0))
        token = token[np.lexsort((token, tie))]  # so that the order of ties in the file can't matter
        first, count = np.searchsorted(sequence, sequence), np.bincount(token, minlength=corpus.vocabulary)
        self.token, self.tie, self.first, self.last, self.count = (
            torch.tensor(column, device=device) for column in (token, tie, first, first + lengths[sequence] - 1, count)
        )
        self.start = self.count.cumsum(0) - self.count
        self.chance = functional.normalize(self.count.float() ** TEMPER, p=1, dim=0)
        self.places = self.token

    def shuffle_ties(self) -> None:
        self.token = self.token[(self.tie * 2**20 + torch.randint_like(self.tie, 2**20)).argsort(stable=True)]
        self.places = self.token.argsort(stable=True)

    def draw(self) -> tuple[Tensor, Tensor]:
        centres = torch.multinomial(self.chance, CENTRES, replacement=True)
        dice = torch.rand(2, CENTRES, CONTEXTS, device=centres.device)
        at = self.places[
            self.start[centres, None]
            + (dice[0] * self.count[centres, None]).long().minimum(self.count[centres, None] - 1)
        ]
        low, high = (at - WINDOW).maximum(self.first[at]), (at + WINDOW).minimum(self.last[at])
        other = low + (dice[1] * (high - low)).long()
        return centres, self.token[other + (other >= at)]


class _Model(nn.Module):
    def __init__(self, vocabulary: int, size: int, factors: Factors, device: str) -> None:
        super().__init__()
        self.own, self.output = (nn.Parameter(torch.randn(vocabulary, size) * 0.01) for _ in range(2))
        self.factors, self.bias = (
            nn.Parameter(torch.zeros(factors.factors, size)),
            nn.Parameter(torch.zeros(vocabulary)),
        )
        columns = factors.factor, factors.weight, np.searchsorted(factors.token, np.arange(vocabulary + 1))
        self.features = EntityBags._make(torch.tensor(column, device=device) for column in columns)
        self.sparse = is_large(vocabulary, device)

    def forward(self, centres: Tensor, contexts: Tensor, chance: Tensor) -> Tensor:
        """Cross-entropy. For a large vocabulary, the softmax's sum is estimated from a sample."""
        inputs = rows(*self._read(self.own, centres))
        if len(self.factors):
            inputs = inputs + self._sums(centres)
        prior = self.bias + (chance.square() + 1e-30).log()  # popularity, so that the vectors need not carry it
        if len(self.own) <= FULL_SOFTMAX_UP_TO:
            logits = functional.linear(inputs, self.output).float() + prior
            return -logits.log_softmax(1).gather(1, contexts).mean()
        others = torch.multinomial(chance, SAMPLED, replacement=True)
        logits = functional.linear(inputs, rows(*self._read(self.output, others))).float() + rows(
            prior - chance.log(), others
        )
        output, place = self._read(self.output, contexts)
        wanted = (inputs * functional.embedding_bag(place, output, mode="mean")).sum(1) + rows(prior, contexts).mean(1)
        return (torch.logaddexp(logits.logsumexp(1) - np.log(SAMPLED), wanted) - wanted).mean()

    def _read(self, table: Tensor, index: Tensor) -> tuple[Tensor, Tensor]:
        return sparse_rows(table, index) if self.sparse else (table, index)

    def _sums(self, centres: Tensor) -> Tensor:
        if not self.sparse:
            return rows(self.features(self.factors), centres)
        own = self.features.take(centres)
        factors, place = sparse_rows(self.factors, own.entity)
        return own._replace(entity=place)(factors)
