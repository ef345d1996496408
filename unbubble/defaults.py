"""Defaults and limits that the command line shows. Nothing heavy may be imported here."""

DEFAULT_K = 10
MAX_K = 1000
DEFAULT_DIVERSITY = 0.5
VIEWS = ("paths", "history", "genres", "people")
SPLITS = ("user", "date", "kgglm")
PRESETS = ("default", "paper")
PARTS = ("split", "model", "simple-baselines", "paper-baselines", "diversity", "ablations")
