"""FM (Rendle 2010) and NFM (He and Chua 2017), over the user, the item and the item's entities."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from unbubble.evaluation.baselines.tuning import Settings, grid
from unbubble.evaluation.splits import Split
from unbubble.gnn.backend import rows
from unbubble.gnn.bags import EntityBags
from unbubble.gnn.devices import reproducibly
from unbubble.gnn.network import weights
from unbubble.graph.snapshot import Snapshot
from unbubble.graph.source import Floats

WIDTH, NEGATIVES, STEPS_AN_EPOCH, LEARNING_RATE = 48, 3, 50, 0.02
EPOCHS, DECAYS = (1, 2, 4, 8, 14), (0.1, 0.5, 1.5)


class FactorisationMachine(nn.Module):
    """The linear terms, plus the pooled pairwise products of the features: summed (FM) or read by an MLP (NFM)."""

    def __init__(self, split: Split, neural: bool) -> None:
        super().__init__()
        source, graph = Snapshot(split.train), split.train
        items = np.arange(len(graph.items))
        facts = source.expand(items, graph.schema.link_types[:-1])
        self.features = EntityBags.of(items, facts, source.catalogue).moved(torch.from_numpy)
        self.user = weights(len(graph.users), WIDTH, std=0.1)
        self.item, self.entity = (weights(len(table), WIDTH + 1, std=0.1) for table in (graph.items, graph.entities))
        self.mlp = (
            nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.ReLU(inplace=True), nn.Linear(WIDTH, 1)) if neural else None
        )

    def item_side(self) -> tuple[Tensor, Tensor, Tensor]:
        """For each item: its linear term, the sum of its features' vectors, and the pooled products among them."""
        total = self.item + self.features(self.entity)
        squares = self.item**2 + self.features(self.entity**2, power=2)
        return total[:, 0], total[:, 1:], (total**2 - squares)[:, 1:] / 2

    def forward(self, user: Tensor, linear: Tensor, vector: Tensor, among: Tensor) -> Tensor:
        """A user's own linear term is left out, as it changes no ranking."""
        if self.mlp is None:
            return linear + among.sum(-1) + (vector @ user[..., None])[..., 0]
        return linear + self.mlp(torch.addcmul(among, user[:, None], vector))[..., 0]


def factorisation(split: Split, chosen: Settings | None, neural: bool, seed: int) -> Iterator[tuple[Settings, Floats]]:
    """Trained to rank each event's item above a few random ones."""
    events = torch.tensor(split.train.events[["user", "item"]].to_numpy())
    checkpoints = grid(chosen, "epochs", EPOCHS)
    for decay in grid(chosen, "weight_decay", DECAYS):
        with reproducibly(seed, "cpu"):
            machine = FactorisationMachine(split, neural)
        random = torch.Generator().manual_seed(seed)
        optimiser = torch.optim.AdamW(machine.parameters(), LEARNING_RATE, weight_decay=decay, fused=True)
        for epoch in range(1, int(max(checkpoints)) + 1):
            for batch in events[torch.randperm(len(events), generator=random)].chunk(STEPS_AN_EPOCH):
                others = torch.randint(len(machine.item), (len(batch), NEGATIVES), generator=random)
                items = torch.cat([batch[:, 1:], others], 1)
                scores = machine(rows(machine.user, batch[:, 0]), *(rows(part, items) for part in machine.item_side()))
                optimiser.zero_grad()
                functional.cross_entropy(scores, torch.zeros(len(batch), dtype=torch.long)).backward()
                optimiser.step()
            if epoch in checkpoints:
                yield {"weight_decay": decay, "epochs": epoch}, _all_scores(machine, split)


@torch.no_grad()
def _all_scores(machine: FactorisationMachine, split: Split) -> Floats:
    side = machine.item_side()
    return torch.cat([machine(users, *side) for users in machine.user[split.users].split(8)]).numpy()
