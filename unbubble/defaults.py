"""Defaults and limits that the command line shows. Nothing heavy may be imported here."""

DEFAULT_K = 10
MAX_K = 1000
MAX_LIKED, MAX_GENRES_NAMED, MAX_ITEMS_NAMED = 500, 200, 1_000_000
FEEDBACK = ("like", "dislike", "hide")
DEFAULT_DIVERSITY = 0.5
MAX_BATCH = 10_000  # events in one call
REFRESH_EVERY = 60  # seconds
TEXT_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
MAX_ID = 500
MAX_ITEMS = 1_000_000
MAX_EVENTS = 200_000_000
TABLE_SUFFIXES = (".jsonl", ".csv", ".parquet")
VECTORS = ("joined", "multifactor", "skipgram", "text")
DEFAULT_VECTORS = "joined"
VIEWS = ("paths", "history", "genres", "people")
SPLITS = ("user", "date", "rolling", "last", "kgglm")
PRESETS = ("default", "paper")
PARTS = ("split", "model", "simple-baselines", "paper-baselines", "guests", "diversity", "ablations", "explore")
