"""The base of every frozen configuration."""

import json
from typing import Any, Literal, Self, get_args

from pydantic import BaseModel, ConfigDict, JsonValue

from fsl_core.errors import SettingError
from fsl_core.files import fingerprint

Budget = Literal["smoke", "book", "paper"]


def check_choice(name: str, value: object, choices: Any) -> None:
    """Refuse a value that is not one of a `Literal`'s."""
    if value not in get_args(choices):
        raise SettingError(f"{name}={value!r} is unknown: choose from {', '.join(map(repr, get_args(choices)))}")


class Config(BaseModel):
    """Names everything that decides a result.

    Stored runs are found by `key`, which leaves out fields at their default. So a new field gets a default that
    means the old behaviour, and a default never changes: both keep earlier runs readable.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    def changed(self, **fields: object) -> Self:
        """A validated copy with other values."""
        return type(self)(**{**dict(self), **fields})

    def described(self) -> dict[str, JsonValue]:
        return {"kind": type(self).__name__, **self.model_dump(mode="json")}

    @property
    def key(self) -> str:
        fields = self.model_dump(mode="json", exclude_defaults=True)
        return fingerprint(type(self).__name__, json.dumps(fields, sort_keys=True))
