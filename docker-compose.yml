# The same server that unbubble runs locally, for people who prefer Docker:
#
#   export NEO4J_URI=bolt://127.0.0.1:7687 NEO4J_PASSWORD=...   # 8 characters or more
#   docker compose up --detach --wait
#
# And the HTTP service beside it, on http://127.0.0.1:8000:
#
#   export UNBUBBLE_TOKEN=$(openssl rand -hex 16)
#   docker compose run --rm unbubble load-kg sample
#   docker compose --profile service up --detach
#   docker compose exec unbubble unbubble backup --out /home/unbubble/today.backup
services:
  unbubble:
    profiles: ["service"]
    build: .
    command: ["serve", "--host", "0.0.0.0", "--workers", "${UNBUBBLE_WORKERS:-1}", "--train-every", "21600"]
    restart: unless-stopped
    depends_on:
      neo4j:
        condition: service_healthy
    ports:
      - "127.0.0.1:8000:8000"
    volumes:
      - home:/home/unbubble
    healthcheck:
      test: ["CMD", "python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/api/ready')"]
      start_period: 30m # the first start may train
    environment:
      NEO4J_URI: "bolt://neo4j:7687"
      NEO4J_PASSWORD: "${NEO4J_PASSWORD}"
      NEO4J_BROWSER_URL: "http://127.0.0.1:7474/browser/"
      NEO4J_BROWSER_URI: "bolt://127.0.0.1:7687"
      UNBUBBLE_TOKEN: "${UNBUBBLE_TOKEN:-}" # with none, the service refuses to start
      UNBUBBLE_EVENTS_TOKEN: "${UNBUBBLE_EVENTS_TOKEN:-}"
      UNBUBBLE_READ_TOKEN: "${UNBUBBLE_READ_TOKEN:-}"
      UNBUBBLE_ERASURE_KEY: "${UNBUBBLE_ERASURE_KEY:-}" # needed only if another home uses this server too

  neo4j:
    image: neo4j:5.26.30-community
    # NEO4J_AUTH can't carry a password with a slash in it.
    command:
      - "bash"
      - "-ec"
      - 'neo4j-admin dbms set-initial-password -- "$$INITIAL_PASSWORD"; exec neo4j console'
    ports:
      - "127.0.0.1:7474:7474"
      - "127.0.0.1:7687:7687"
    volumes:
      - data:/data
    healthcheck:
      test: ["CMD", "wget", "--quiet", "--spider", "http://127.0.0.1:7474"]
      interval: 2s
      retries: 60
    environment:
      INITIAL_PASSWORD: "${NEO4J_PASSWORD:?Set NEO4J_PASSWORD to the password that the server should have}"
      NEO4J_server_memory_heap_max__size: "2g"
      NEO4J_server_bolt_advertised__address: "127.0.0.1:7687"
      NEO4J_server_http_advertised__address: "127.0.0.1:7474"
      NEO4J_dbms_security_auth__enabled: "true"
      NEO4J_dbms_security_allow__csv__import__from__file__urls: "false"
      NEO4J_dbms_usage__report_enabled: "false"
      NEO4J_client_allow__telemetry: "false"
      NEO4J_server_memory_pagecache_size: "512m"
      NEO4J_db_tx__log_preallocate: "false"
      NEO4J_db_tx__log_rotation_retention__policy: "keep_none"
      NEO4J_dbms_security_http__static__content__security__policy__header: "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob: ws://127.0.0.1:7687"
      NEO4J_browser_post__connect__cmd: >-
        config autoComplete: false; style {"node":{"diameter":"50px","color":"#A5ABB6","border-color":"#9AA1AC","border-width":"2px","text-color-internal":"#1A1B1D","font-size":"11px"},"relationship":{"color":"#8A919C","shaft-width":"1px","font-size":"8px","padding":"3px","text-color-external":"#000000","text-color-internal":"#FFFFFF","caption":"<type>"},"node.UnbubbleUser":{"color":"#F79767","border-color":"#F36924","diameter":"70px","caption":"{name}"},"node.UnbubbleItem":{"color":"#FFC454","border-color":"#D7A013","diameter":"90px","caption":"{name}"},"node.UnbubbleEntity":{"color":"#8DD3E8","border-color":"#23B3D7","diameter":"76px","caption":"{name}"},"node.UnbubbleYou":{"color":"#1F2430","border-color":"#1F2430","text-color-internal":"#FFFFFF","diameter":"70px","font-size":"13px","caption":"{name}"},"node.UnbubbleLiked":{"color":"#DCE8F8","border-color":"#3B74C4","diameter":"134px","font-size":"15px","caption":"{name}"},"node.UnbubbleLink":{"color":"#FFFFFF","border-color":"#9AA2B1","diameter":"104px","font-size":"14px","caption":"{name}"},"node.UnbubblePick":{"color":"#FF9457","border-color":"#B8420B","border-width":"4px","diameter":"150px","font-size":"15px","caption":"{name}"}}

volumes:
  data:
  home:
