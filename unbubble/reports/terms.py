"""The reports' technical terms. A section explains those that it uses."""

import re
from collections.abc import Iterable

TERMS = {
    "NDCG": (
        r"ndcg",
        "how high a list puts what the user went on to choose, from 0 for none of it to 1 for the best order",
    ),
    "W-NDCG": (r"w.ndcg", "NDCG, with a hit in the user's main genre counting twice"),
    "Precision": (r"precision", "the share of what was picked out that proved right"),
    "Recall": (r"recall", "the share of what was right that was picked out"),
    "Coverage": (r"coverage", "the share of the catalogue that appears in anyone's list"),
    "Genre entropy": (
        r"entropy",
        "the spread over genres, in bits: 0 is one genre, and 3 is as wide as eight equal ones",
    ),
    "One genre": (r"one.genre", "the share of lists in which over seven items in ten have one genre"),
    "Popular": (r"popular(_share)?$", "the share of places that go to the most chosen tenth of the catalogue"),
    "Serendipity": (
        r"serendipity",
        "the share of a list that is a hit, and that a most-popular list would have missed",
    ),
    "Novelty": (r"novelty", "how little known the items are: each bit more means half as many people have had them"),
    "Unexpectedness": (r"unexpectedness", "how unlike the favourite the items are"),
    "APD": (r"apd", "how far apart a user's items are in content, from 0 to 2; low is narrow"),
    "PPI": (r"ppi", "the share of a user's items that are among the very most popular; high is narrow"),
    "EASE": (r"ease\b", "a strong and simple model of which items go together"),
    "FM, NFM": (r"n?fm\b", "factorisation machines, the baselines of the paper that unbubble follows"),
    "FairCo, Ziegler": (r"fairco|ziegler", "two ways to make such a model's lists more varied"),
    "Ablation": (r"ablation", "the model with one part left out, to see what that part is worth"),
    "lir": (r"lir\b", "how recent the cited item is in the user's history, from 0 to 1"),
    "sep": (r"sep\b", "how well known the linking person or topic is, from 0 to 1"),
    "etd, lid, sed": (r"(etd|lid|sed)\b", "how varied a list's kinds of link, cited items and links are, from 0 to 1"),
    "Log-probability": (r"log-probability", "a fall of 0.1 makes the item about a tenth less likely"),
    "Miscalibration": (r"miscalibration", "how far a list's genres are from the history's; 0 is the same mix"),
    "Gini": (r"gini", "how unequally items are shown, from 0 for equally to 1"),
    "Isolation": (r"isolation", "how different the items shown to the two largest groups of users are; 0 is the same"),
    "Cohort": (r"cohort", "the users who stayed long enough to be studied, less the very most active"),
    "Withdrawal": (r"withdr[ae]w", "a long silence, whether or not the user came back after it"),
    "Correlation": (r"correlation|pearson", "0 is no relation, and 1 or -1 a perfect one"),
    "Decile": (r"decile", "a tenth of the users, in order of activity"),
    "Area under a curve": (r"area under|pr.auc", "how well a prediction sorts leavers from stayers; higher is better"),
    "F1": (r"f1\b", "a blend of precision and recall"),
}


def terms_in(texts: Iterable[str]) -> dict[str, str]:
    text = "\n".join(texts).lower()
    return {term: meaning for term, (pattern, meaning) in TERMS.items() if re.search(rf"(?m)\b(?:{pattern})", text)}
