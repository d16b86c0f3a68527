"""Everything public has a docstring, the API's match their signatures, and docs/api.md is made from them."""

import ast
import builtins
import re
from importlib import import_module

import pytest

from scripts import make_api
from scripts.make_api import Definition, api, modules, public_members, resolve

# The contract of these is pydantic's or `graphs.Network`'s, and a module's class says what its `forward` does.
HOOKS = ("forward", "signature", "model_post_init")


def public():
    for module, tree in modules().items():
        for node in tree.body:
            if isinstance(node, make_api.Node) and not node.name.startswith("_"):
                yield (one := Definition(module, node))
                yield from (member for member in one.members() if not member.node.name.startswith("_"))


def inherits_docstring(one):
    inherited = (member for base in one.owner.bases() for member in base.members())
    return one.node.name in HOOKS or any(other.node.name == one.node.name and other.docstring for other in inherited)


def named(one, title):
    """The names that a section's entries describe."""
    return {name.strip(" *") for entry in one.sections().get(title, ()) for name in entry.split(":")[0].split(",")}


def parameters(one):
    arguments = one.arguments()
    return {node.arg for node in ast.walk(arguments) if isinstance(node, ast.arg)} if arguments else set()


def mismatches(one):
    """How a docstring differs from its signature. One without sections may say the same in its sentences."""
    sections, text = one.sections(), one.docstring
    in_prose = set(re.findall(r"`(\w+)`", text)) | (parameters(one) if len(parameters(one)) == 1 else set())
    described = named(one, "Args") if "Args" in sections else in_prose & parameters(one)
    if differing := described ^ parameters(one):
        yield f"Args: {sorted(differing)}"
    if differing := {field.target.id for field in one.fields()} - named(one, "Attributes"):
        yield f"Attributes: {sorted(differing)}"
    if isinstance(one.node, ast.ClassDef):
        body = [member.node for member in one.members() if member.node.name in ("__init__", "__post_init__")]
    else:
        body, has_section = [one.node], bool({"Returns", "Yields"} & set(sections))
        gives = ast.unparse(one.node.returns) != "None"
        if has_section != gives and (has_section or not (one.is_property or re.search(r"\b([Rr]eturn|Yield)", text))):
            yield "Returns"
    raised = (node.exc for part in body for node in ast.walk(part) if isinstance(node, ast.Raise) and node.exc)
    for error in filter(None, (resolve(one.module, ast.unparse(call).split("(")[0]) for call in raised)):
        if isinstance(error.node, ast.ClassDef) and not any(kind.name in text for kind in (error, *error.bases())):
            yield f"Raises: {error.name}"
    for name in named(one, "Raises"):
        if not resolve("captionface.errors", name) and not hasattr(builtins, name):
            yield f"Raises: no such error as {name}"


def test_everything_public_has_a_docstring():
    bare = [one for one in public() if not one.docstring and not (one.owner and inherits_docstring(one))]
    assert [module for module, tree in modules().items() if not ast.get_docstring(tree)] == []
    assert [f"{one.module}:{one.name}" for one in bare] == []


def test_no_docstring_describes_an_argument_that_is_not_there():
    def known(one):
        return {
            name for kind in (one, *one.bases()) for name in (*parameters(kind), *(f.target.id for f in kind.fields()))
        }

    assert [f"{one.module}:{one.name}" for one in public() if named(one, "Args") - known(one)] == []


def test_the_apis_docstrings_match_their_signatures():
    everything = (part for one in api() for part in (one, *public_members(one)))
    assert [f"{one.module}:{one.name}: {problem}" for one in everything for problem in mismatches(one)] == []


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ('def f(a, b) -> None:\n """Do.\n\n Args:\n     a, b: Both.\n """', []),
        (
            'def f(a, b) -> None:\n """Do.\n\n Args:\n     a: One,\n         c: still.\n     c: Old.\n """',
            ["Args: ['b', 'c']"],
        ),
        ('def f(a, *, b) -> int:\n """Add to `a`."""', ["Args: ['b']", "Returns"]),
        ('def f() -> None:\n """Do.\n\n Returns:\n     Nothing.\n """', ["Returns"]),
        ('def f() -> None:\n """Do."""\n raise NoFaceError("x")', ["Raises: NoFaceError"]),
        ('def f() -> None:\n """Do.\n\n Raises:\n     ImageError: Always.\n """\n raise NoFaceError("x")', []),
        ('class C:\n """A result."""\n a: int', ["Attributes: ['a']"]),
    ],
)
def test_a_mismatch_is_found(source, expected):
    assert list(mismatches(Definition("captionface.errors", ast.parse(source).body[0]))) == expected


def test_the_reference_is_current_and_its_imports_work():
    assert make_api.PAGE.read_text("utf-8") == make_api.page(), "run `python scripts/make_api.py`"
    for one, module in api().items():
        assert getattr(import_module(module), one.name).__module__ == one.module
