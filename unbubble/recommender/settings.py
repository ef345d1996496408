"""The settings of a list. The defaults were chosen on a validation slice of MovieLens-1M.

A model brings its own values for those that `tuning` chooses from the data.
"""

from unbubble.graph.schema import Frozen


class ListSettings(Frozen):
    """Those from `tree_diversity` on hold at the default diversity, and are scaled with `diversity`."""

    anchors: int = 20
    """Liked items from which paths start."""
    budget: int = 900
    """Leaves of the layout tree, shared among the metapaths."""
    most_per_metapath: int = 900
    leaves_per_entity: int = 5
    encoder_weight: float = 1
    walk_weight: float = 0.15
    linear_weight: float = 0
    linear_penalty: float = 100
    linear_half_life: float = 8
    """In events."""
    dislike: float = 6
    """In log-probability, for an item that is just like one that the user disliked."""
    handicap: float = 0.3
    """In log-probability, for an item that the tree did not reach."""
    reuse: float = 0.4
    """A liked item's weight as a reason is multiplied by this each time that the list cites it."""

    tree_diversity: float = 0.5
    """At a node of the tree, the log-probability that one nat of genre surprise is worth."""
    entropy_price: float = 0.08
    """The share of a list's relevance that one bit of genre entropy is worth."""
    lowest_entropy: float = 2.1
    entropy_slack: float = 0.9
    """A list keeps within this many bits of the user's own entropy."""
    other_genres: float = 0.3
    """The share of a list that must lack any one genre."""
    popularity_discount: float = 0.46
    """In log-probability, for each unit of log views."""
    shift_share: float = 1
    """The share of the discount and of the exposure bonus that this data can afford."""
    returning_discount: float = 0.35
    """The share of the discount and of the exposure bonus that applies after a break, when scores are much flatter."""
    exposure_quota: int = 3
    """Lists that every item should reach, if a bonus of at most `largest_bonus` gets it there."""
    largest_bonus: float = 3
