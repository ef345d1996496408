"""The simulation's page."""

import pandas as pd

from unbubble.reports.pages import COLOURS, Section, page, panels, styled
from unbubble.studies.audit.statistics import Z

MEASURES = {
    "entropy": "genre entropy, bits",
    "apd": "APD",
    "ppi": "PPI(0.5)",
    "coverage": "share of the catalogue chosen",
    "similarity": "similarity between users",
    "satisfaction": "satisfaction",
}


def simulation_page(
    dataset: str, rounds: pd.DataFrame, finals: dict[str, pd.DataFrame], users: int, choices: int, invented: bool
) -> bytes:
    """`finals` hold each system's measures for each user, after the last round.

    `invented` is whether the dataset's own users are simulated too.
    """
    lead = [
        f"Every result here is simulated. {users:,} users start from their histories in the dataset. In each round "
        f"they are shown ten items and take {choices}, by their taste and the items' places, and those join "
        "their history.",
        "Their taste is a Poisson factorisation of those events, which shares nothing with the recommender and "
        "never changes. Satisfaction is where the items taken stand, by that taste, among what the user liked there: "
        "0.5 is as good as their own typical choice. That taste favours well-known items, so it is hard on discovery. "
        "All measures cover everything taken so far in the simulation.",
    ]
    with styled():
        figure, drawn = panels(3, 6, rows=2)
        for axes, (measure, label) in zip(drawn, MEASURES.items(), strict=True):
            for (system, line), colour in zip(rounds.groupby("system", sort=False), COLOURS, strict=False):
                axes.plot(line["round"], line[measure], ".-", color=colour, label=system)
                if (margin := line.get(f"{measure}_margin")) is not None:
                    axes.fill_between(
                        line["round"],
                        line[measure] - margin,
                        line[measure] + margin,
                        color=colour,
                        alpha=0.15,
                        linewidth=0,
                    )
            axes.set(xlabel="simulated round", ylabel=label)
            axes.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
        figure.legend(*drawn[0].get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
        ours, *rivals = finals
        section = Section(
            "Simulated consumption, round by round", [_against(ours, rival, rounds, finals) for rival in rivals], figure
        )
        return page(
            f"Simulated feedback loop on {dataset}",
            _summary(rounds, finals),
            lead,
            [section],
            "Bands and brackets are 95% intervals over simulated users.",
            invented,
        )


def _summary(rounds: pd.DataFrame, finals: dict[str, pd.DataFrame]) -> list[str]:
    on, off, *_ = finals
    last = rounds.groupby("system").last()
    kinds = {system: 2 ** float(last["entropy"][system]) for system in (on, off)}
    return [
        f"With {on}, a simulated user's choices end as broad as {kinds[on]:.1f} equal genres, against "
        f"{kinds[off]:.1f} with {off}.",
        f"Together they choose {last['coverage'][on]:.0%} of the catalogue against {last['coverage'][off]:.0%}, and "
        f"their satisfaction is {last['satisfaction'][on]:.2f} against {last['satisfaction'][off]:.2f}, where 0.5 is "
        "their own typical choice.",
        "Their tastes never change, so only `unbubble experiment` can show what real users would do.",
    ]


def _against(ours: str, rival: str, rounds: pd.DataFrame, finals: dict[str, pd.DataFrame]) -> str:
    gaps, last = finals[ours] - finals[rival], rounds.groupby("system").last()
    margins = (Z * gaps.sem()).fillna(float("inf"))
    wider = gaps["entropy"].mean() / margins["entropy"] if margins["entropy"] else 0
    verdict = "more diverse than" if wider > 1 else "less diverse than" if wider < -1 else "about as diverse as"
    paired = ", ".join(f"{MEASURES[m].split(',')[0]} {gaps[m].mean():+.3f} (±{margins[m]:.3f})" for m in gaps.columns)
    whole = " and ".join(
        f"{MEASURES[m]} is {last[m][ours]:.3f} against {last[m][rival]:.3f}" for m in ("coverage", "similarity")
    )
    return (
        f"With {ours}, simulated users end {verdict} with {rival}, by genre. The differences are: {paired}. The "
        f"{whole}."
    )
