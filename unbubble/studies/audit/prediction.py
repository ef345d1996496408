"""Predicts withdrawal from activity and diversity."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, f1_score, roc_auc_score
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from unbubble.reports.pages import COLOURS, Section, Table, panels
from unbubble.studies.audit import landmarks
from unbubble.studies.audit.analyses import Analysis
from unbubble.studies.audit.landmarks import Landmarks
from unbubble.studies.audit.log import Log
from unbubble.studies.audit.statistics import CLEAR

FEATURE_SETS = (("events",), ("APD",), ("PPI",), ("APD", "PPI"), ("events", "APD", "PPI"))
CLASSIFIERS = ("logistic regression", "random forest", "MLP")
FEWEST_EACH, MOST_EACH, TEST_SHARE, RESAMPLES = 20, 1500, 0.25, 400
TITLE = "Predicting withdrawal"


def predictions(log: Log, usable: Sequence[str]) -> Analysis:
    """Each classifier on each feature set, for each week of the horizon."""
    settings, users = log.settings, landmarks.at_end_of_stay(log)
    sets = list(dict.fromkeys(kept for kinds in FEATURE_SETS if (kept := tuple(k for k in kinds if k in usable))))
    rows, scores = [], {}
    for ahead in range(1, settings.horizon + 1):
        known, left = np.flatnonzero(users.known(ahead, settings.absence)), users.withdrew(ahead)
        if min(left[known].sum(), (~left[known]).sum()) < FEWEST_EACH:
            continue
        train, test = train_test_split(known, test_size=TEST_SHARE, stratify=left[known], random_state=settings.seed)
        train, truth = _balanced(train, left, settings.seed), left[test]
        for kinds in sets:
            table = np.hstack([users.features[kind] for kind in kinds])
            for name in CLASSIFIERS:
                risk = scores[kinds, name] = _fitted(name, table[train], left[train], settings.seed).predict_proba(
                    table[test]
                )[:, 1]
                found = {"f1": f1_score(truth, risk >= 0.5), "pr_auc": average_precision_score(truth, risk)}
                setting = {"week": settings.stay + ahead, "classifier": name, "features": " + ".join(kinds)}
                rows.append(setting | found | {"base_rate": truth.mean(), "tested": len(test)})
    if not rows:
        followed = int(users.known(1, settings.absence).sum())
        why = (
            f"{TITLE}: not measured. It needs {FEWEST_EACH} users who left and {FEWEST_EACH} who stayed, and the log "
            f"follows {followed:,} in all for the {settings.stay + 1 + settings.absence} {settings.unit}s that show "
            "which."
        )
        return Analysis(Section(TITLE, [why]), {})
    results = pd.DataFrame(rows)
    findings = _findings(log, results, truth, scores[sets[0], CLASSIFIERS[0]], scores[sets[-1], CLASSIFIERS[0]])
    cells = results.map(lambda value: f"{value:.3f}" if isinstance(value, float) else str(value))
    table_ = Table("Every classifier, feature set and week", list(results.columns), cells.to_numpy().tolist())
    return Analysis(Section(TITLE, findings, _chart(results, settings.unit), folded=[table_]), {"scores": rows})


def risks(log: Log, usable: Sequence[str]) -> tuple["pd.Series[float]", str]:
    """Each current user's probability of withdrawing within the horizon, and a sentence on how far to trust it.

    It is a logistic regression over users at every point of their time in the log, with no downsampling.
    """
    settings, past, current = log.settings, landmarks.every_week(log), landmarks.now(log)
    known, left = past.known(settings.horizon, settings.absence), past.withdrew(settings.horizon)
    people = np.unique(past.user[known])
    held_out = np.isin(
        past.user, np.random.default_rng(settings.seed).permutation(people)[: int(TEST_SHARE * len(people))]
    )
    parts = known & ~held_out, known & held_out
    if (
        min(len(np.unique(past.user[part & (left == side)])) for part in parts for side in (True, False))
        < FEWEST_EACH * TEST_SHARE
    ):
        return pd.Series(dtype=float), "Too few users are known to have left, or stayed, to give current users a risk."

    def table(users: Landmarks) -> np.ndarray:
        activity = users.features["events"]
        return np.column_stack([*(users.features[kind] for kind in usable), activity > 0, np.log(users.week)])

    features = table(past)
    trial = _fitted(CLASSIFIERS[0], features[parts[0]], left[parts[0]], settings.seed)
    area = roc_auc_score(left[parts[1]], trial.predict_proba(features[parts[1]])[:, 1])
    risk = _fitted(CLASSIFIERS[0], features[known], left[known], settings.seed).predict_proba(table(current))[:, 1]
    return pd.Series(risk, current.user), (
        f"users.csv gives each of {len(risk):,} current users a risk of withdrawing within {settings.horizon} "
        f"{settings.unit}s; the mean is {risk.mean():.0%}. On held-out users that model's area under the ROC curve is "
        f"{area:.2f}, where 0.5 is chance."
    )


def _balanced(train: np.ndarray, left: np.ndarray, seed: int) -> np.ndarray:
    """Stayers are downsampled to the number of leavers."""
    train = np.random.default_rng(seed).permutation(train)
    leavers, stayers = train[left[train]], train[~left[train]]
    leavers, stayers = leavers[: max(MOST_EACH, MOST_EACH * len(leavers) // len(stayers))], stayers[:MOST_EACH]
    return np.concatenate([leavers[: MOST_EACH * 4], stayers[: len(leavers)]])


def _fitted(name: str, features: np.ndarray, left: np.ndarray, seed: int) -> Any:
    classifier = {
        "logistic regression": LogisticRegression(max_iter=500),
        "random forest": RandomForestClassifier(60, min_samples_leaf=5, max_samples=0.7, random_state=seed),
        "MLP": MLPClassifier((32,), alpha=1.0, learning_rate_init=0.01, max_iter=80, random_state=seed),
    }[name]
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # stopping early is its regulariser
        return make_pipeline(SimpleImputer(keep_empty_features=True), StandardScaler(), classifier).fit(features, left)


def _findings(
    log: Log, results: pd.DataFrame, truth: np.ndarray, activity: np.ndarray, everything: np.ndarray
) -> list[str]:
    """About the last week, and the one comparison fixed beforehand: the best of many scores would flatter."""
    settings, last = log.settings, results.iloc[-1]
    draws = np.random.default_rng(settings.seed).integers(len(truth), size=(RESAMPLES, len(truth)))
    gains = [
        average_precision_score(truth[d], everything[d]) - average_precision_score(truth[d], activity[d])
        for d in draws
        if truth[d].any()
    ]
    low, high = np.quantile(gains, [0.025, 0.975])
    alone, joined = (average_precision_score(truth, risk) for risk in (activity, everything))
    least, most = np.quantile(gains, [CLEAR / 2, 1 - CLEAR / 2])
    verdict = "improves on" if least > 0 else "does worse than" if most < 0 else "adds nothing clear to"
    findings = [
        f"Adding diversity {verdict} activity alone. For withdrawal by {settings.unit} {last['week']}, with a base "
        f"rate of {last['base_rate']:.2f} among {last['tested']:,} held-out users, logistic regression has an area "
        f"under the precision-recall curve of {alone:.2f} from events, and {joined:.2f} with diversity too (a gain of "
        f"{low:+.2f} to {high:+.2f})."
    ]
    findings.append(
        f"A silent {settings.unit} has no APD or PPI, so those feature sets on their own still hint at activity. "
        "What diversity is worth shows in the last set against the first."
    )
    if skipped := settings.horizon - results["week"].nunique():
        findings.append(
            f"{skipped} of the {settings.unit}s had under {FEWEST_EACH} known leavers or stayers, and are left out."
        )
    return findings


def _chart(results: pd.DataFrame, unit: str) -> Any:
    figure, drawn = panels(len(CLASSIFIERS), 5.5, rows=2, sharey=True)
    base = results.groupby("week")["base_rate"].first()
    chance = {"pr_auc": base, "f1": 2 * base / (1 + base)}
    for at, axes in enumerate(drawn):
        metric, name = list(chance)[at // len(CLASSIFIERS)], CLASSIFIERS[at % len(CLASSIFIERS)]
        for (features, line), colour in zip(
            results[results["classifier"] == name].groupby("features", sort=False), COLOURS, strict=False
        ):
            axes.plot(line["week"], line[metric], ".-", color=colour, label=features)
        axes.plot(chance[metric], "k.:", label="base rate; for F1, saying that all will leave")
        axes.set(
            title=name,
            xlabel=f"left by {unit}",
            ylabel={"pr_auc": "area under precision-recall", "f1": "F1"}[metric],
            xticks=base.index,
        )
    figure.legend(*drawn[0].get_legend_handles_labels(), loc="outside lower center", ncols=6, frameon=False)
    return figure
