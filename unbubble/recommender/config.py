"""What a user changes about their lists: settings and stages, from Python or from a TOML file."""

import os
import pkgutil
import sys
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from unbubble.errors import InputError
from unbubble.recommender.extensions import Stage, check_stages, with_method
from unbubble.recommender.ranker import Scorer
from unbubble.recommender.settings import ListSettings

Settings = ListSettings | Mapping[str, float]


@dataclass(frozen=True)
class Config:
    settings: ListSettings = field(default_factory=ListSettings)
    """Only the values that it was given override the model's."""
    stages: tuple[Stage, ...] = ()

    @classmethod
    def read(cls, path: str | Path | None = None) -> Self:
        """By default the file that `UNBUBBLE_CONFIG` names, if any. It is never looked for, as it can run code."""
        if not (path := path or os.environ.get("UNBUBBLE_CONFIG")):
            return cls()
        path = Path(path).expanduser()
        try:
            values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
            names = values.pop("stages", [])
            if not (isinstance(names, list) and all(isinstance(name, str) for name in names)):
                raise InputError('Write the stages as a list, such as ["shop:InStock"].')
            settings = ListSettings.checked(**values)
            return cls().updated(settings, [_imported(name, path.resolve().parent) for name in names])
        except (OSError, UnicodeError, tomllib.TOMLDecodeError) as error:
            raise InputError(f"{path} can't be read as TOML in UTF-8: {error}.") from error
        except InputError as error:
            raise InputError(f"{path}: {error}") from error

    def updated(self, settings: Settings | None = None, stages: Iterable[Stage] = ()) -> Self:
        if isinstance(settings, Mapping):
            settings = ListSettings.checked(**settings)
        return type(self)(self.settings.overridden_by(settings), check_stages([*self.stages, *stages]))

    def scored_by(self, scorer: Scorer) -> Self:
        """It takes the place of any scorer or ranker among the stages."""
        return replace(self, stages=(*self.stages, scorer))

    @property
    def needs_model(self) -> bool:
        return not with_method(self.stages, "score")


def as_toml(settings: ListSettings) -> str:
    fields = ListSettings.model_fields
    return "\n".join(f"# {fields[name].description}\n{name} = {value!r}\n" for name, value in settings)


def _imported(name: str, folder: Path) -> Stage:
    """`module:name`, from the file's own folder or from what is installed. A class is called with no arguments."""
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    try:
        found = pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"The stage {name!r} can't be imported ({error}). Write it as module:Class.") from error
    return found() if isinstance(found, type) else found
