"""How many of the queries in `evaluation/queries/` are read as their labels say.

A label's `reading` is a formula of `&`, `|` and `~` over attributes in lower case, `age(low, high)` and `person(name)`.
"""

import ast
import json
import re
from collections.abc import Iterator, Mapping
from itertools import product

import numpy as np

from captionface.text import vocabulary
from captionface.text.conditions import NOTHING, Aged, AllOf, AnyOf, Condition, Has, Named, statements_in
from captionface.text.parser import read as read_text
from captionface.text.words import Names
from evaluation.catalogue import benchmark, summary, table
from evaluation.cells import ROOT, Record, Rows, one_of, percent
from evaluation.result_files import read

PARTS = {"development": "Used in writing the parser", "held_out": "Held out"}
PEOPLE = ("Grace Hopper", "Alan Turing", "James Brown", "Neil Young", "Betty White", "Frida Kahlo", "Zoë Saldaña")
AGES = np.arange(100)
LEEWAY = 2, 0.15  # an end of an age range may be off by this many years, or by this share of it
SHORTHANDS = {
    "man": "(male & age(18, 100))",
    "woman": "(~male & age(18, 100))",
    "female": "(~male)",
    "beard": "(~no_beard)",
    "mask": "face_mask",
    "surprised": "surprise",
    "fearful": "fear",
    "5_o_clock_shadow": "stubble",
}
ATOMS = {name.lower().removeprefix("wearing_"): name for name in vocabulary.NAMES} | {"stubble": "5_o_Clock_Shadow"}


def labelled(part: str) -> list[Record]:
    """Return the queries of one of PARTS, each with its `reading` and the words that must be `ignored`."""
    return list(map(json.loads, (ROOT / "evaluation" / "queries" / f"{part}.jsonl").read_text("utf-8").splitlines()))


def formula(reading: str) -> ast.expr:
    """Parse a label's reading."""
    return ast.parse(re.sub(r"\w+", lambda word: SHORTHANDS.get(word[0], word[0]), reading), mode="eval").body


def atoms(node: ast.expr) -> set[str]:
    """Return the attributes and the people in a formula."""
    names = {ATOMS[one.id] for one in ast.walk(node) if isinstance(one, ast.Name) and one.id in ATOMS}
    return names | {one.value for one in ast.walk(node) if isinstance(one, ast.Constant) and isinstance(one.value, str)}


def ages_by_label(node: ast.expr, facts: Mapping[str, bool]) -> np.ndarray:
    """Tell for each of AGES whether a formula holds of a face with these facts."""
    match node:
        case ast.BinOp(left, operator, right):
            both = ages_by_label(left, facts), ages_by_label(right, facts)
            return both[0] & both[1] if isinstance(operator, ast.BitAnd) else both[0] | both[1]
        case ast.UnaryOp(_, operand):
            return ~ages_by_label(operand, facts)
        case ast.Call(ast.Name("age"), [ast.Constant(int(low)), ast.Constant(int(high))]):
            return np.isin(AGES, range(low, high + 1))
        case ast.Call(ast.Name("person"), [ast.Constant(str(person))]):
            return np.full(len(AGES), facts[person])
        case ast.Name(name):
            return np.full(len(AGES), facts[ATOMS[name]])
    raise ValueError(f"not a reading: {ast.unparse(node)}")


def ages_by_parser(condition: Condition, facts: Mapping[str, bool]) -> np.ndarray:
    """Tell the same of the parser's condition."""
    if isinstance(condition, AllOf | AnyOf):
        parts = np.array([ages_by_parser(part, facts) for part in condition.parts]).reshape(-1, len(AGES))
        return parts.all(axis=0) if isinstance(condition, AllOf) else parts.any(axis=0)
    if isinstance(condition, Aged):
        return np.isin(AGES, list(condition.years))
    return np.full(len(AGES), facts[_subject(condition)] == condition.present)


def is_read_right(record: Record, names: Names) -> bool:
    """Tell whether the parser and the label accept the same faces, and leave the same words unused."""
    reading = read_text(record["query"], names)
    if {word.lower() for word in reading.ignored} != set(record["ignored"]):
        return False
    if record["reading"] == "nothing":
        return reading.condition == NOTHING
    label = formula(record["reading"])
    subjects = atoms(label) | {_subject(one) for one in statements_in(reading.condition) if not isinstance(one, Aged)}
    for values in product((False, True), repeat=len(subjects)):
        facts = dict(zip(sorted(subjects), values, strict=True))
        expected = ages_by_label(label, facts)
        ends = np.flatnonzero(np.diff(expected)) + 0.5
        near_an_end = (np.abs(AGES[:, None] - ends) <= np.maximum(LEEWAY[0], LEEWAY[1] * ends)).any(axis=1)
        if ((ages_by_parser(reading.condition, facts) != expected) & ~near_an_end).any():
            return False
    return True


def _subject(statement: Has | Named) -> str:
    return statement.name if isinstance(statement, Has) else statement.person


@benchmark("queries", (), minutes=0.1)
def measure() -> Iterator[Record]:
    """Yield a record for each of PARTS, with the queries that were misread."""
    for part in PARTS:
        records = labelled(part)
        wrong = [record["query"] for record in records if not is_read_right(record, Names(PEOPLE))]
        yield {"part": part, "queries": len(records), "accuracy": 1 - len(wrong) / len(records), "misread": wrong}


@summary("search", rank=22)
def queries_summary() -> Rows:
    """Return the share of the held-out queries."""
    accuracy = one_of(read("queries"), part="held_out")["accuracy"]
    return [["[A held-out query is read right](#reading-a-query)", percent(accuracy, 0), "–"]]


@table
def queries() -> Rows:
    """Return a row for each part."""
    rows = [["", "Queries", "Read right", "Misread"]]
    for r in read("queries"):
        misread = "; ".join(f'"{query}"' for query in r["misread"]) or "–"
        rows.append([PARTS[r["part"]], str(r["queries"]), percent(r["accuracy"], 0), misread])
    return rows
