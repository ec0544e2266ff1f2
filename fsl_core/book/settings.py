"""A chapter's papermill parameters, checked before anything runs."""

import ast
import json
from collections.abc import Collection, Iterable
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveInt,
    ValidationError,
)

from fsl_core.config import Budget
from fsl_core.data.word_vectors import name_word_vectors
from fsl_core.errors import SettingError
from fsl_core.runs.policy import Recompute


def _listed(value: Any) -> Any:
    """`-p ways 5`, `-p ways 5,10` and a YAML list all give a list."""
    if isinstance(value, str):
        value = json.loads(f"[{value.strip('[]()')}]")
    return list(dict.fromkeys(value)) if isinstance(value, list | tuple) else [value]


def _words(value: Any) -> Any:
    return value.replace(",", " ").split() if isinstance(value, str) else value


def _known_encoding(name: str) -> str:
    try:
        "a".encode(name or "utf-8")
    except LookupError:
        raise ValueError("name a code page, such as 'windows-1252' or 'shift_jis'") from None
    return name


WordVectorsName = Annotated[str, BeforeValidator(lambda source: source and name_word_vectors(str(source)))]
Typed = Annotated[str, BeforeValidator(str)]  # papermill reads a folder called 2024 as a number


class Settings(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")

    recompute: Recompute
    budget: Budget
    seed: NonNegativeInt
    device: str
    episode_seed: NonNegativeInt = 0
    ways: Annotated[list[Annotated[int, Field(ge=2)]], BeforeValidator(_listed), Field(min_length=1)] = [5]
    shots: Annotated[list[PositiveInt], BeforeValidator(_listed), Field(min_length=1)] = [5]
    iterations: PositiveInt = 3
    agreement: Annotated[float, Field(gt=0, allow_inf_nan=False)] = 1.0
    word_vectors: WordVectorsName = ""
    chinese_word_vectors: WordVectorsName = ""
    examples: Typed = ""
    queries: Typed = ""
    output: Typed = ""
    pool: Typed = ""
    labels: Typed = ""
    save: Typed = ""
    text_column: Typed = "text"
    label_column: Typed = "label"
    encoding: Annotated[Typed, AfterValidator(_known_encoding)] = ""
    encoder: Typed = ""
    head: str = ""
    describe_by_labels: bool = False
    heads: Annotated[list[str], BeforeValidator(_words)] = []
    reference: Typed = ""
    steps: NonNegativeInt | None = None
    seeds: PositiveInt | None = None
    episodes: PositiveInt | None = None
    split_seed: NonNegativeInt = 0

    @classmethod
    def checked(cls, parameters: dict[str, Any], executed_cells: Iterable[str] = ()) -> Self:
        _refuse_unknown(parameters, executed_cells)
        try:
            return cls(**parameters)
        except ValidationError as error:
            name, reason = str(error.errors()[0]["loc"][0]), error.errors()[0]["msg"]
            raise SettingError(f"{name}={parameters.get(name)!r} is not valid. {reason}.") from None

    def single(self, name: str) -> int:
        """`ways` or `shots`, in a chapter that shows one setting."""
        values: list[int] = getattr(self, name)
        if len(values) > 1:
            raise SettingError(f"this chapter takes one value for {name}, not {values}")
        return values[0]


def _refuse_unknown(known: Collection[str], executed_cells: Iterable[str]) -> None:
    """papermill only warns about a misspelt parameter, and would go on to answer with the defaults."""
    for cell in executed_cells:
        if cell.startswith("# Parameters\n"):
            for node in ast.walk(ast.parse(cell)):
                if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store) and node.id not in known:
                    raise SettingError(f"this chapter has no parameter {node.id!r}: it takes {', '.join(known)}")
