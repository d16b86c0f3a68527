"""The base of every typed config."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

Share = Annotated[float, Field(ge=0, le=1)]


class Settings(BaseModel):
    """A frozen config that refuses unknown keys, NaN and infinity."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


def check_heads(width: int, heads: int) -> None:
    """Raise ValueError unless the attention heads divide the width."""
    if width % heads:
        raise ValueError(f"a width of {width} cannot be split among {heads} heads")
