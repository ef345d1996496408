"""Links that open a query in Neo4j Browser. They never hold the password."""

from urllib.parse import quote, urlencode

from unbubble.cypher.database import Address
from unbubble.cypher.statements import with_literals


def browser_link(address: Address, query: str, **values: object) -> str:
    fields = {
        "dbms": (address.browser_uri or address.uri).replace("://", f"://{address.username}@", 1),
        **({"db": address.database} if address.database else {}),
        "cmd": "edit",
        "arg": with_literals(query, **values),
    }
    return f"{address.browser_url}?{urlencode(fields, quote_via=quote, safe=':/@,')}"
