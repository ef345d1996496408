"""What differs on Aura, Neo4j's own cloud service."""

from urllib.parse import urlsplit

from unbubble.graph.knowledge import KnowledgeGraph

BROWSER = "https://browser.neo4j.io/"
"""An Aura instance serves no Browser of its own."""
FREE_NODES, FREE_RELATIONSHIPS = 200_000, 400_000


def is_aura(uri: str) -> bool:
    return (urlsplit(uri).hostname or "").endswith(".neo4j.io")


def size_warning(graph: KnowledgeGraph, copies: int) -> str | None:
    """The driver can't tell an instance's tier, so this can only warn. A reload holds two `copies` for a while."""
    nodes = copies * (len(graph.users) + len(graph.items) + len(graph.entities))
    relationships = copies * (len(graph.events) + len(graph.facts) + len(graph.coviews))
    if nodes <= FREE_NODES and relationships <= FREE_RELATIONSHIPS:
        return None
    return (
        f"This load needs room for about {nodes:,} nodes and {relationships:,} relationships, and Aura's free tier "
        f"holds {FREE_NODES:,} and {FREE_RELATIONSHIPS:,}. On that tier it will fail and change nothing: use a larger "
        "one, unset NEO4J_URI for the local server, or try `load-kg sample`."
    )
