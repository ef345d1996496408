"""The local server's `neo4j.conf`. `docker-compose.yml` repeats these settings, and a test holds the two together."""

import json
from importlib import resources

HOST = "127.0.0.1"


def shared_settings(bolt: int, http: int) -> dict[str, str]:
    style = json.dumps(
        json.loads((resources.files("unbubble.cypher") / "style.json").read_bytes()), separators=(",", ":")
    )
    return {
        "server.bolt.advertised_address": f"{HOST}:{bolt}",
        "server.http.advertised_address": f"{HOST}:{http}",
        "dbms.security.auth_enabled": "true",
        "dbms.security.allow_csv_import_from_file_urls": "false",
        "dbms.usage_report.enabled": "false",
        "client.allow_telemetry": "false",
        "server.memory.pagecache.size": "512m",
        "db.tx_log.preallocate": "false",
        "db.tx_log.rotation.retention_policy": "keep_none",
        # Otherwise Browser asks outside hosts for fonts and analytics before anyone has logged in.
        "dbms.security.http_static_content_security_policy_header": (
            f"default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob: ws://{HOST}:{bolt}"
        ),
        # Otherwise Browser adds every other edge among the nodes that a query returns.
        "browser.post_connect_cmd": f"config autoComplete: false; style {style}",
    }


def local_config(bolt: int, http: int) -> str:
    settings = {
        "server.default_listen_address": HOST,
        "server.bolt.enabled": "true",
        "server.bolt.listen_address": f"{HOST}:{bolt}",
        "server.http.enabled": "true",
        "server.http.listen_address": f"{HOST}:{http}",
        **shared_settings(bolt, http),
    }
    return "".join(f"{key}={value}\n" for key, value in settings.items())
