"""RecTools' SASRec on one thread: the CPU time to each NDCG@10. Runs in its own environment.

It is about the size that its authors used for this data, and learns at our rate. RecTools' defaults, four times as
wide and at a fifth of the rate, need far more time.
"""

import json
import sys
import time
from pathlib import Path

import pandas as pd
import torch
from pytorch_lightning import Trainer, seed_everything
from rectools.dataset import Dataset
from rectools.metrics import NDCG
from rectools.models import SASRecModel

EPOCHS_A_CHECK, MOST_EPOCHS, WORTH_GOING_ON = 5, 40, 0.002


def trainer() -> Trainer:
    return Trainer(
        max_epochs=1, enable_progress_bar=False, enable_model_summary=False, enable_checkpointing=False, logger=False
    )


def main(folder: Path) -> None:
    names = {"user": "user_id", "item": "item_id"}
    early, held_out = (pd.read_csv(folder / f"{name}.csv").rename(columns=names) for name in ("early", "held_out"))
    dataset = Dataset.construct(early.assign(weight=1, datetime=pd.to_datetime(early.index, unit="s")))
    seed_everything(0)
    torch.set_num_threads(1)
    model, spent, curve = SASRecModel(n_factors=64, n_heads=1, lr=0.005, get_trainer_func=trainer), 0.0, []
    for epochs in range(EPOCHS_A_CHECK, MOST_EPOCHS + 1, EPOCHS_A_CHECK):
        began = time.process_time()
        model.fit_partial(dataset, min_epochs=EPOCHS_A_CHECK, max_epochs=EPOCHS_A_CHECK)
        spent += time.process_time() - began
        lists = model.recommend(
            held_out["user_id"].unique(), dataset, 10, filter_viewed=True, on_unsupported_targets="ignore"
        )
        curve.append(
            {"epochs": epochs, "cpu_seconds": spent, "ndcg": NDCG(10, divide_by_achievable=True).calc(lists, held_out)}
        )
        (folder / "sasrec.json").write_text(json.dumps(curve))
        if len(curve) > 2 and curve[-1]["ndcg"] < curve[-3]["ndcg"] + WORTH_GOING_ON:
            break


if __name__ == "__main__":
    main(Path(sys.argv[1]))
