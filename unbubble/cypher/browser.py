"""Links that open a query in Neo4j Browser. They never hold the password."""

from urllib.parse import quote, urlencode

from unbubble.cypher.database import Address
from unbubble.cypher.statements import with_literals

LONGEST_QUERY = 4000
"""In characters of an address. A longer one goes after the `#`, where Browser still finds it and no server sees it."""


def browser_link(address: Address, query: str, **values: object) -> str:
    server = {
        "dbms": (address.browser_uri or address.uri).replace("://", f"://{address.username}@", 1),
        **({"db": address.database} if address.database else {}),
    }
    command = {"cmd": "edit", "arg": with_literals(query, **values)}
    first, rest = (urlencode(fields, quote_via=quote, safe=":/@,") for fields in (server, command))
    return f"{address.browser_url}?{first}{'#' * (len(rest) > LONGEST_QUERY)}&{rest}"
