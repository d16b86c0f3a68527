"""python scripts/make_api.py: write the reference of docs/api.md from the docstrings.

The API is what the two packages and `captionface.nn` export, the few names in EXTRA, and every class of ours that
those take or return. The source is parsed and not imported.
"""

import ast
import copy
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGE = ROOT / "docs" / "api.md"
MARKER = "<!-- scripts/make_api.py writes the rest of this page from the docstrings. -->\n"
PACKAGES = ("captionface", "gptface")
EXTRA = (
    "captionface.faces.finder.InputOptions",
    "captionface.text.extraction.extract",
    "captionface.text.extraction.extract_all",
)
# Members that other modules need, and so have no underscore, but that are not for users.
INTERNAL = {
    "CaptionFace": "appearance deblurrer embed_faces estimates explainer fuser "
    "require_fuser scores_from thresholds vectors",
    "GPTFace": "appearance decoder decoder_inputs describe describe_for_fusion of_faces",
    "Embeddings": "check check_target of",
    "Explanation": "groups",
    "FaceMaps": "tiles",
    "InputOptions": "fail",
    "ImageEncoder": "from_source routed",
    "FusionModel": "network train",
    "GPTFaceModel": "network",
}
SECTION = re.compile(r"^(Args|Attributes|Returns|Yields|Raises):\n((?:(?: {4}.*)?(?:\n|$))*)", re.MULTILINE)

Node = ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef


@dataclass(frozen=True)
class Definition:
    """A class, function or method in the source. `owner` is a method's class."""

    module: str
    node: Node
    owner: Definition | None = None

    @property
    def name(self) -> str:
        """Its name within its module."""
        return f"{self.owner.name}.{self.node.name}" if self.owner else self.node.name

    @property
    def docstring(self) -> str:
        """Its own docstring, or an empty string."""
        return ast.get_docstring(self.node) or ""

    @property
    def is_property(self) -> bool:
        """Whether it is read as an attribute."""
        return any(ast.unparse(one).endswith("property") for one in self.node.decorator_list)

    def members(self) -> list[Definition]:
        """Return a class's own methods and properties."""
        body = self.node.body if isinstance(self.node, ast.ClassDef) else ()
        return [Definition(self.module, node, self) for node in body if isinstance(node, Node)]

    def bases(self) -> list[Definition]:
        """Return a class's ancestors in our packages, the nearest first."""
        names = (ast.unparse(base).split("[")[0] for base in getattr(self.node, "bases", ()))
        parents = filter(None, (resolve(self.module, name) for name in names))
        return [ancestor for parent in parents for ancestor in (parent, *parent.bases())]

    def fields(self) -> list[ast.AnnAssign]:
        """Return a class's annotated attributes."""
        body = self.node.body if isinstance(self.node, ast.ClassDef) else ()
        named = {ast.unparse(node.target): node for node in body if isinstance(node, ast.AnnAssign)}
        return [
            node for name, node in named.items() if name[0] != "_" and name not in INTERNAL.get(self.name, "").split()
        ]

    def arguments(self) -> ast.arguments | None:
        """Return what a function or a class's own `__init__` takes, without `self` or `cls`.

        A class with `from_pretrained` is made by that, so it has none.
        """
        if isinstance(self.node, ast.ClassDef):
            own = {one.node.name: one for one in self.members()}
            return own["__init__"].arguments() if "__init__" in own and "from_pretrained" not in own else None
        arguments = copy.deepcopy(self.node.args)
        for kind in (arguments.posonlyargs, arguments.args):
            kind[:] = [one for one in kind if one.arg not in ("self", "cls")]
        return arguments

    def sections(self) -> dict[str, list[str]]:
        """Return the docstring's Google-style sections, each as its entries on one line."""
        return {
            title: [" ".join(entry.split()) for entry in re.split(r"\n {4}(?=\S)", body.strip())]
            for title, body in SECTION.findall(self.docstring)
        }


@cache
def modules() -> dict[str, ast.Module]:
    """Return the syntax tree of each module of the packages."""
    files = sorted(file.relative_to(ROOT) for package in PACKAGES for file in (ROOT / package).rglob("*.py"))
    return {
        ".".join(file.with_suffix("").parts).removesuffix(".__init__"): ast.parse((ROOT / file).read_text("utf-8"))
        for file in files
    }


@cache
def origin(module: str, name: str) -> tuple[str, ast.stmt] | None:
    """Return the module and the statement that define a name which a module uses, following its imports."""
    if module not in modules():
        return None
    for node in modules()[module].body:
        if name in (getattr(node, "name", ""), *map(ast.unparse, getattr(node, "targets", ()))):
            return module, node
    for statement in ast.walk(modules()[module]):
        for alias in statement.names if isinstance(statement, ast.ImportFrom) else ():
            if (alias.asname or alias.name) == name and (source := getattr(statement, "module", "")) != module:
                return origin(source, alias.name)
    return None


def resolve(module: str, name: str) -> Definition | None:
    """Return the class or function of ours that a name stands for in a module."""
    found = origin(module, name)
    return Definition(found[0], found[1]) if found and isinstance(found[1], Node) else None


def public_members(kind: Definition) -> list[Definition]:
    """Return the methods and properties of a class that are for users, inherited ones included."""
    hidden, found = INTERNAL.get(kind.name, "").split(), dict[str, Definition]()
    for one in (member for owner in (kind, *kind.bases()) for member in owner.members()):
        if not one.node.name.startswith("_") and one.node.name not in hidden:
            found.setdefault(one.node.name, Definition(one.module, one.node, kind))
    return list(found.values())


@cache
def api() -> dict[Definition, str]:
    """Return the API's classes and functions, each with the module to import it from."""
    names = [name.rpartition(".")[::2] for name in EXTRA]
    for package in reversed((*PACKAGES, "captionface.nn")):
        (exported,) = (node for node in modules()[package].body if ast.unparse(node).startswith("__all__ ="))
        names[:0] = [(package, name) for name in ast.literal_eval(exported.value)]  # type: ignore[attr-defined]
    found = {}
    for module, name in names:
        if not (definition := resolve(module, name)):
            raise LookupError(f"{module}.{name} is exported, but neither defined nor imported there")
        found[definition] = module
    for one in (waiting := list(found)):
        for used in (used for part in (one, *public_members(one)) for used in _annotated_classes(part)):
            if used not in found:
                found[used] = used.module
                waiting.append(used)
    return found


def reference() -> str:
    """Return the API in Markdown: the classes that do the work, then results and options, and then the errors."""
    errors = [one for one in api() if one.module == "captionface.errors"]
    others = sorted((one for one in api() if one not in errors), key=lambda one: (not one.arguments(), one.name))
    parts = ["## Reference", " · ".join(f"[`{one.name}`](#{one.name.lower()})" for one in others)]
    for one in others:
        parts += [f"### `{one.name}`", *_described(one, f"from {api()[one]} import {one.name}\n")]
        for member in sorted(public_members(one), key=lambda member: member.is_property):
            parts += [f"#### `{member.name}`", *_described(member)]
    parents = (one.bases()[0].name if one.bases() else "Exception" for one in errors)
    rows = (f"| `{one.name}` | `{parent}` | {one.docstring} |" for one, parent in zip(errors, parents, strict=True))
    parts += ["### Error classes", "\n".join(["| Error | A kind of | |", "|---|---|---|", *rows])]
    return "\n\n".join(parts) + "\n"


def page() -> str:
    """Return docs/api.md with its guide as it is, and its reference as the source gives it."""
    return f"{PAGE.read_text('utf-8').partition(MARKER)[0]}{MARKER}\n{reference()}"


def _annotated_classes(one: Definition) -> Iterator[Definition]:
    nodes = (node for part in (one.arguments(), *one.fields()) if part for node in ast.walk(part))
    annotations = [getattr(one.node, "returns", None), *(getattr(node, "annotation", None) for node in nodes)]
    for name in re.findall(r"\w+", " ".join(map(ast.unparse, filter(None, annotations)))):
        if (used := resolve(one.module, name)) and isinstance(used.node, ast.ClassDef):
            yield used


def _signature(one: Definition) -> str:
    """Without the parameters' types, which are mostly aliases that a reader would have to look up."""
    returns = f" -> {ast.unparse(node)}" if (node := getattr(one.node, "returns", None)) else ""
    if not (arguments := one.arguments()):
        return "\n".join(f"{one.name}.{re.sub(r' = field.*', '', ast.unparse(field))}" for field in one.fields())
    arguments.defaults = [_value_of(one.module, default) for default in arguments.defaults]
    for argument in ast.walk(arguments):
        if isinstance(argument, ast.arg):
            argument.annotation = None
        elif isinstance(argument, ast.Name) and (found := origin(one.module, argument.id)):  # a named default
            value = getattr(found[1], "value", None)
            argument.id = ast.unparse(value) if isinstance(value, ast.Constant) else argument.id
    return one.node.name + ("" if one.is_property else f"({ast.unparse(arguments)})") + returns


def _value_of(module: str, default: ast.expr) -> ast.expr:
    """Resolve a default such as `OPTIONS.scale`, where `OPTIONS = Options()`, to that field's own default."""
    match default:
        case ast.Attribute(ast.Name(name), attribute) if found := origin(module, name):
            kind = resolve(found[0], ast.unparse(getattr(found[1], "value", default)).removesuffix("()"))
            fields = {ast.unparse(field.target): field.value for field in kind.fields()} if kind else {}
            return fields.get(attribute) or default
    return default


def _described(one: Definition, heading: str = "") -> Iterator[str]:
    yield f"```text\n{(heading + _signature(one)).strip()}\n```"
    yield SECTION.sub("", one.docstring).strip()
    for title, entries in one.sections().items():
        if title in ("Returns", "Yields"):
            yield f"**{title}:** {' '.join(entries)}"
        else:
            named = (entry.partition(": ") for entry in entries)
            yield f"**{title}:**\n\n" + "\n".join(f"- `{n.replace(', ', '`, `')}`: {text}" for n, _, text in named)


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
