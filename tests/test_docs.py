"""The commands and links of the README and the docs. Their Python examples run in test_package.py."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from typer.main import get_command

from captionface.cli.main import app as captionface
from gptface.cli import app as gptface

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
PROGRAMS = {"captionface": captionface, "gptface": gptface}


def examples(page):
    """The commands in its sh blocks, as words."""
    lines = "\n".join(re.findall(r"```sh\n(.*?)```", page.read_text("utf-8"), re.DOTALL)).replace("&&", "\n")
    return [words for line in lines.splitlines() if (words := shlex.split(line)) and words[0] in PROGRAMS]


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_the_examples_run_in_their_order(page, model, run, tmp_path, monkeypatch, request):
    monkeypatch.chdir(tmp_path)
    if page.stem == "tutorial":
        request.getfixturevalue("people")
    shutil.copytree(ROOT / "samples", "samples")
    for words in examples(page):
        if words[-2:-1] == [">"]:
            Path(words[-1]).write_text((result := run(*words[:-2])).stdout)
        else:
            result = run(*words)
        assert result.exit_code == 0, (words, result.stderr)
    if page.stem == "tutorial":
        assert "ada" in result.stdout.splitlines()[2]  # her other photo, after the query itself
        assert [Path(report).exists() for report in ("runs/mine/report.html", "reports/table.html")] == [True, True]


def test_every_synopsis_names_real_commands_and_options():
    text = re.sub(r"\n {20,}", " ", "\n".join(page.read_text("utf-8") for page in PAGES))
    synopses = re.findall(r"^    (captionface|gptface) (.*)", text, re.MULTILINE)
    assert len(synopses) > 30
    for program, rest in synopses:
        commands, words = [get_command(PROGRAMS[program])], iter(rest.split())
        while hasattr(commands[0], "commands"):
            commands = [commands[0].commands[name] for name in next(words).split("|")]
        for command in commands:
            known = {name for parameter in command.params for name in (*parameter.opts, *parameter.secondary_opts)}
            assert set(re.findall(r"(?<![\w-])--?[a-z][a-z-]*", rest)) <= known, rest


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_and_named_file_is_there(page):
    text = page.read_text("utf-8")
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / file if file else page
        assert target.exists(), file
        headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
    for file in re.findall(r"\b(?:configs|scripts|evaluation)/[\w/-]+\.(?:py|yaml)", text):
        assert (ROOT / file).exists()
