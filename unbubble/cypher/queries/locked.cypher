RETURN d {.*, loaded: null} AS properties
