"""Every number that shapes a list. The defaults were chosen on a validation slice of MovieLens-1M.

A model is saved with all of them, and `evaluation.tuning` chooses some from its data. Scores are log-probabilities,
so weights, penalties and bonuses are in nats.
"""

from typing import Annotated, Self

from pydantic import ConfigDict, Field

from unbubble.defaults import DEFAULT_DIVERSITY, MAX_K
from unbubble.graph.schema import Frozen

Amount = Annotated[float, Field(ge=0, le=1000)]
Positive = Annotated[float, Field(gt=0, le=1e9)]
Share = Annotated[float, Field(ge=0, le=1)]
Count = Annotated[int, Field(ge=1, le=10_000)]
FITTED = ("linear_penalty", "exposure_quota", "largest_bonus")
"""Training builds these into the model's tables, so only training can change them."""


class ListSettings(Frozen):
    model_config = ConfigDict(use_attribute_docstrings=True)

    # Candidates
    anchors: Count = 20
    """Liked items from which paths start."""
    path_budget: Count = 900
    """Leaves of the layout tree, shared among the metapaths."""
    most_per_metapath: Count = 900
    """The most leaves that one metapath gets."""
    profile_power: Amount = 0.4
    """Metapaths get leaves by this power of their probability. Under 1, co-viewing does not starve the others."""
    leaves_per_entity: Count = 5
    """One entity is expanded for each so many leaves of a metapath."""
    tree_diversity: Amount = 0.5
    """At a node of the tree, the log-probability that one nat of genre surprise is worth."""
    surprise_smoothing: Positive = 0.01
    """Added to a genre's share before its surprise is taken."""
    exact_up_to: Annotated[int, Field(ge=0)] = 20_000
    """In items. Every item of a catalogue this small is ranked; of a larger one, only the retrieved."""
    retrieved: Count = 600
    """The best by the encoder. Each table of neighbours proposes half as many, and each trend a quarter."""

    # Signals and the ranker. A learnt ranker has weighed the next four signals itself, so it sets their weights to 0.
    encoder_weight: Amount = 1
    """Of the sequence encoder's logit."""
    walk_weight: Amount = 0.15
    """Of the log-probability of the paths to an item."""
    linear_weight: Amount = 0
    """Of the log of EASE's score."""
    unreached_penalty: Amount = 0.3
    """For an item that no path of the tree reached."""
    linear_penalty: Positive = 100
    """EASE's L2 penalty."""
    linear_half_life: Positive = 8
    """In events: how fast EASE forgets."""
    shortlist: Count = 400
    """The best items by the learnt ranker's linear part, which its network then scores."""
    likeness_weight: Amount = 3.5
    """For a guest, of the log of an item's likeness to their favourites. Training lowers it where trends matter."""
    pathless_penalty: Amount = 3.5
    """For a guest, for an item that no path joins to a favourite."""
    enjoyment_weight: Amount = 0.5
    """For each star of predicted rating."""
    poor_rating: Amount = 2.8
    """On a scale of 1 to 5. An item whose mean is lower is a flop."""
    flop_penalty: Amount = 7
    """For each star by which a flop's mean falls short of poor_rating."""
    low_rating_penalty: Amount = 2
    """For an item that is just like one that the user rated low, and like none that they rated high."""
    plain_nearness: Positive = 0.6
    """An item that is so much more like a low-rated one than a high-rated one loses all that the ranker gave it."""
    dislike_penalty: Amount = 6
    """For an item that is just like one that the user disliked."""
    basket_bonus: Amount = 4
    """For an item that is just like one that the user is looking at, and again for the one most chosen with it."""
    taste_weight: Amount = 0.25
    """Beside a basket, of the encoder's logit for the user's own history."""
    repeat_half_life: Positive = 200
    """In events: how fast an item that was chosen before loses its claim to be repeated."""
    outside_sharpness: Positive = 1
    """Outside scores become probabilities by their rank: rank r gets 1 / (r + outside_offset) to this power."""
    outside_offset: Amount = 2
    """See outside_sharpness."""

    # Rerankers
    diversity: Share = DEFAULT_DIVERSITY
    """For a request that names none. The settings below are stated for 0.5, and scale with it."""
    diversity_power: Share = 0.25
    """Past 0.5, the entropy floor and the long tail grow with this power. Doubled, they would rank by obscurity."""
    popularity_discount: Amount = 0.46
    """For each unit of log views."""
    exposure_quota: Count = 3
    """Lists that every item should reach, if a bonus of at most largest_bonus gets it there."""
    largest_bonus: Amount = 3
    """See exposure_quota."""
    long_tail_share: Share = 1
    """The share of the discount and of the bonus that this data can afford."""
    genre_share: Share = 1
    """The share of the price, floor and cap on genres that it can afford. Both shares rise to 1 at diversity 1."""
    returning_long_tail: Share = 0.35
    """The share of that which applies after a break, when scores are much flatter."""
    outside_long_tail: Share = 0.6
    """The share of the discount that applies to outside scores."""
    new_item_popularity: Share = 2 / 3
    """An item that is new to the model is discounted as one at this quantile. Otherwise new items fill every list."""
    new_item_bonus: Amount = 0
    """Such an item's exposure bonus, until training fits its own. It is largest_bonus at most."""
    more_bonus: Amount = 1
    """The least bonus for a genre that the user wants more of."""
    usual_penalty: Amount = 4
    """With less_usual, for an item that is wholly of the user's main genre."""
    page_size: Annotated[int, Field(ge=2, le=100)] = 10
    """A long list is built this many items at a time, so that each part is diverse."""
    pool: Annotated[int, Field(ge=1, le=MAX_K)] = 100
    """The best candidates, from which a page is chosen."""
    pool_outsiders: Annotated[int, Field(ge=0, le=MAX_K)] = 8
    """The best that lack the page's main genres join the pool, so that the cap on a genre can be met."""
    most_swaps: Count = 15
    """Exchanges of one item for another, in a page."""
    entropy_price: Amount = 0.08
    """The share of a page's relevance that one bit of genre entropy is worth."""
    lowest_entropy: Amount = 2.1
    """In bits: the floor on a page's genre entropy."""
    lowest_entropy_share: Share = 0.6
    """Where genres are few, that floor is at most this share of the largest possible entropy."""
    entropy_slack: Amount = 0.9
    """A page keeps within this many bits of the user's own entropy."""
    floor_price: Amount = 2
    """The share of a page's relevance that is given up for each bit short of the floor."""
    main_genre: Share = 0.15
    """A genre with this share of what the user liked is a lasting taste."""
    main_genre_price: Amount = 0.12
    """The share of a page's relevance that is given up so as not to miss one."""
    other_genres: Share = 0.3
    """The share of a page that must lack any one genre."""
    reserve: Count = 500
    """The next best candidates, which follow the list into a reranker of your own."""

    # Reasons
    anchor_reuse: Share = 0.4
    """A liked item's weight as a reason is multiplied by this each time that the list cites it."""
    four_star_weight: Share = 0.8
    """As a reason, against 1 for the best rating. An event with no rating counts as four stars."""
    three_star_weight: Share = 0.001
    """The same. An item that was rated lower is never cited."""
    close_ranks: Count = 50
    """Two items are close if either is among so many of the other's nearest, by who liked both."""
    close_weight: Positive = 3000
    """As a reason, of a liked item that is close to the listed one."""
    flow_power: Amount = 0.5
    """The power of the probability that a liked item sends to the listed one, in its weight as a reason."""
    trending_ranks: Count = 30
    """An item can be called trending if it is among so many of the most chosen lately."""
    fewest_trending: Positive = 2
    """In people, with a half-life of four days: fewer make no trend."""
    pruned_probability: Share = 1e-4
    """Stands for the later hops of a real path that the tree did not keep."""
    older_anchor_probability: Share = 1e-3
    """Stands for the first hop to a liked item that is not among the anchors."""
    anchor_half_life: Positive = 8
    """In likes: how fast a liked item's weight as a reason falls, where no network gives the first hop."""
    change_of_role: Share = 0.4
    """The appeal of a link through someone who had different roles in the two items."""
    specific_topic: Positive = 15
    """In items: a topic on more is a weaker reason."""
    topic_power: Amount = 1.5
    """How fast it weakens."""
    widest_link: Share = 1 / 3
    """An attribute on more of the catalogue than this is never a reason, unless it is the genre."""
    genre_anchor_power: Amount = 0.2
    """For a reason through a genre, how much the liked item's weight counts beside the likeness of the genres."""

    def overridden_by(self, other: Self | None) -> Self:
        """With the values that `other` was given, and not its defaults."""
        return self.model_copy(update=other.model_dump(exclude_unset=True)) if other else self
