"""Train, validation and test splits that share no identity."""

from __future__ import annotations

import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Literal, Protocol, TypeVar

from captionface.errors import DataError

Split = Literal["train", "validation", "test"]

HELD_OUT = 10  # one in this many of the identities that are not for testing is kept for validation
TESTED = 5  # one in this many identities is for testing, where the publisher does not say which


class Identified(Protocol):
    @property
    def identity(self) -> int | str: ...


Item = TypeVar("Item", bound=Identified)
Splits = dict[Split, list[Item]]


def train_or_validation(identity: int | str) -> Split:
    return "validation" if _hash(identity) % HELD_OUT == 0 else "train"


def split_by_hash(identity: int | str) -> Split:
    """The same for an identity whichever others there are, so that more data never moves it."""
    return "test" if _hash(identity) // HELD_OUT % TESTED == 0 else train_or_validation(identity)


def gather(items: Iterable[tuple[Split, Item]], source: Path) -> Splits[Item]:
    """The items by split. An identity that is in two splits is refused."""
    splits: Splits[Item] = {"train": [], "validation": [], "test": []}
    split_of: dict[int | str, Split] = {}
    for split, item in items:
        if (first := split_of.setdefault(item.identity, split)) != split:
            raise DataError(f"{source}: identity {item.identity} is in both the {first} and the {split} split")
        splits[split].append(item)
    return splits


def _hash(identity: int | str) -> int:
    return zlib.crc32(str(identity).encode(errors="replace"))
