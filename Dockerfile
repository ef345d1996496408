# The HTTP service, for docker-compose.yml.
FROM python:3.15-slim
COPY pyproject.toml README.md /source/
COPY unbubble /source/unbubble
RUN pip install --no-cache-dir /source && useradd --create-home unbubble
USER unbubble
ENTRYPOINT ["unbubble"]
