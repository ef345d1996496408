"""The sequence encoder. The user is their history, not an id, so a newcomer or a fresh event needs no retraining."""

from contextlib import AbstractContextManager, nullcontext

from unbubble.gnn.backend import Array, Layer, floats, halves, layer_norm, library, rows, silu, up_to
from unbubble.gnn.histories import WINDOW, Windows

LIFETIME_SCALE = 1 / 2
RECENT_SCALE = 1 / 4
"""These keep the two sums about as large as the LSTM's output."""


class HistoryEncoder:
    """state = LayerNorm(LSTM(window) + SwiGLU([LSTM(window), sum of the window, latest event, sum of all seen]))

    For a user who is back after a break, a learnt vector takes the place of the first term.
    `gnn.network` gives it weights to train, and `gnn.frozen` those that serve.
    """

    level: Array  # [LEVELS + 1, width]
    direction: Array  # [2, width]
    gap: Array  # [BUCKETS, width]
    count: Array  # [BUCKETS, width]: of the events so far
    returning: Array  # [2, width]
    event_norm: Layer
    state_norm: Layer
    lstm: Layer
    mix: Layer
    merge: Layer
    dropout: Layer
    light_dropout: Layer

    def states(
        self, windows: Windows, item_vectors: Array, precision: AbstractContextManager[object] | None = None
    ) -> Array:
        """[items, width] -> [B, M, width]: the user's state at each moment. `precision` is that of the large layers."""
        xp = library(item_vectors)
        context = rows(self.level, windows.level) + rows(self.gap, windows.gap) + rows(self.count, windows.position)
        events = rows(item_vectors, windows.item) + context + rows(self.direction, windows.backwards[:, None])
        events = self.dropout(self.event_norm(events))  # [B, WINDOW, width]

        lifetime = LIFETIME_SCALE * layer_norm(windows.total(item_vectors))  # [B, M, width]
        recent = RECENT_SCALE * (windows.visible @ events) / xp.sqrt(floats(windows.moment[..., None] + 1))
        latest = windows.moment + WINDOW * up_to(len(events), events)[:, None]  # [B, M]
        returning = windows.returning[..., None]  # [B, M, 1]
        break_event, break_state = self.returning  # [width] each

        def at_moments(of_events: Array) -> Array:
            """[B, WINDOW, width] -> [B, M, width]"""
            return rows(of_events.reshape(-1, of_events.shape[2]), latest)

        with precision or nullcontext():
            outputs, _ = self.lstm(events)  # [B, WINDOW, width]
            sequence = floats(at_moments(outputs))  # [B, M, width]
            last_event = at_moments(events) + returning * break_event  # [B, M, width]
            summary = xp.concat([sequence, recent, last_event, self.dropout(lifetime)], 2)  # [B, M, 4 width]
            gate, value = halves(self.mix(summary))  # [B, M, 2 width] each
            update = self.merge(self.light_dropout(silu(gate) * value))  # [B, M, width]
            state = xp.where(returning, break_state, sequence) + update
        return self.light_dropout(self.state_norm(state))
