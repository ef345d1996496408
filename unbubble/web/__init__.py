"""The HTTP API and the page, both thin layers over the Python API."""
