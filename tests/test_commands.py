"""What all commands have in common."""

import json
import os
import re

import click
import pytest

from pcbbench.cli import cli, model_options, options
from pcbbench.evaluation.scoring import PROTOCOL_NAMES
from pcbbench.formats import FORMATS
from pcbbench.report.wording import _MEANINGS
from tests.formats.builders import JPEG, lay_out, mask, picture, voc


def commands(group=cli):
    for name in group.list_commands(None):
        command = group.get_command(None, name)
        yield from commands(command) if isinstance(command, click.Group) else [command]


@pytest.mark.parametrize("verb", list(commands()), ids=lambda verb: verb.name)
def test_help_is_whole(verb):
    assert not verb.get_short_help_str(59).endswith("...")  # as `pcbbench --help` cuts it
    flags = [each for each in verb.params if isinstance(each, click.Option)]
    assert "--json" in [flag.opts[0] for flag in flags]
    assert [flag.name for flag in flags if (flag.help or "[").startswith("[")] == []


def test_help_lists_every_format_and_protocol():
    assert re.split(", | or ", options.FORMATS) == list(FORMATS)
    assert re.split(", | or ", model_options.PROTOCOLS) == list(PROTOCOL_NAMES) == list(_MEANINGS)


@pytest.mark.parametrize("verb", ["check", "stats", "split", "tile", "augment"])
def test_what_convert_can_read_so_can_the_others(command, tmp_path, verb):
    files = {f"images/{k}.jpg": JPEG for k in range(3)}
    files |= {f"masks/{k}.jpg": picture(mask((255, 8, 8, 24, 24))) for k in range(3)}
    arguments = [verb, lay_out(tmp_path / "boards", files)]
    arguments += [] if verb in ("check", "stats") else [tmp_path / "out"]
    arguments += ["--ignore-content"] * (verb == "split")
    assert "--threshold" in command(*arguments, code=2).stderr
    command(*arguments, "--threshold", 128, "--classes", "short")
    if verb not in ("check", "stats"):
        assert (tmp_path / "out/classes.txt").read_text() == "background\nshort\n"


def test_names_take_any_case_and_json_takes_any_path(command, tmp_path):
    source = lay_out(tmp_path / "in", {"a.xml": voc("short"), "a.jpg": JPEG})
    out = tmp_path / os.fsdecode(b"caf\xe9")
    typed = ["--from", "VOC", "--to", "Coco", "--images", "None", "--json"]
    written = json.loads(command("convert", source, out, *typed).stdout)["output"]
    assert (written["format"], written["path"]) == ("coco", rf"{tmp_path}/caf\udce9")
    assert os.listdir(out) == ["annotations"]
