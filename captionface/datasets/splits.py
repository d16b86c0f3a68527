"""Train, validation and test splits that share no identity."""

import re
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Literal, Protocol

from captionface.errors import DataError

Split = Literal["train", "validation", "test"]

HELD_OUT = 10  # one in this many of the identities that are not for testing is kept for validation
TESTED = 5  # one in this many identities is for testing, where the publisher does not say which
TEST_WORD = re.compile(r"(?:(?<![A-Za-z])|(?<=[a-z])(?=T))(?i:test(?:s|ing)?(?:set|data|images?|split)?s?)(?![a-z])")


class Identified(Protocol):
    """Anything that belongs to one identity."""

    @property
    def identity(self) -> int | str:
        """The same for items that must stay in one split."""


type Splits[Item: Identified] = dict[Split, list[Item]]


def train_or_validation(identity: int | str) -> Split:
    """Place an identity that is not for testing, by a hash of it."""
    return "validation" if _hash(identity) % HELD_OUT == 0 else "train"


def split_by_hash(identity: int | str) -> Split:
    """Place an identity in one of the three splits by a hash of it, so that more data never moves it."""
    return "test" if _hash(identity) // HELD_OUT % TESTED == 0 else train_or_validation(identity)


def in_hash_order(identities: Iterable[int | str]) -> list[int | str]:
    """Shuffle identities, always in the same way."""
    return sorted(identities, key=_hash)


def names_test_split(path: Path) -> bool:
    """Return whether "test" is a word of the path, as in `testset/` and `PublicTest/` but not in `latest/`."""
    return bool(TEST_WORD.search(str(path)))


def gather[Item: Identified](items: Iterable[tuple[Split, Item]], source: Path) -> Splits[Item]:
    """Group items by split, in their order.

    Args:
        items: Each with its split.
        source: The data set, for the error message.

    Raises:
        DataError: An identity is in two splits.
    """
    splits: Splits[Item] = {"train": [], "validation": [], "test": []}
    split_of: dict[int | str, Split] = {}
    for split, item in items:
        if (first := split_of.setdefault(item.identity, split)) != split:
            raise DataError(f"{source}: identity {item.identity} is in both the {first} and the {split} split")
        splits[split].append(item)
    return splits


def _hash(identity: int | str) -> int:
    return zlib.crc32(str(identity).encode(errors="replace"))
