import itertools
import sys
from types import SimpleNamespace

import pytest

from pcbbench.core import progress as module
from pcbbench.core.progress import progress


@pytest.fixture(autouse=True)
def slow_clock(monkeypatch):
    """Each reading is a second later than the last."""
    monkeypatch.delenv("TQDM_DISABLE", raising=False)
    monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=itertools.count().__next__))


def test_a_log_gets_a_plain_line_for_each_tenth(capsys):
    assert list(progress(range(1000), 1000, "Reading")) == list(range(1000))
    lines = [f"Reading: {10 * k}% after {100 * k} s\n" for k in range(1, 10)]
    assert capsys.readouterr() == ("", "".join(lines))


def test_a_log_hears_nothing_of_short_work_and_counts_what_has_no_total(capsys):
    list(progress(range(9), 9, "Reading"))
    list(progress([b"ab"] * 15, None, "Downloading", len, "B"))
    assert capsys.readouterr().err == "Downloading: 20 B after 10 s\n"


def test_a_terminal_gets_a_bar_unless_it_is_disabled(capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert list(progress(range(20), 20, "Reading")) == list(range(20))
    assert "\rReading" in capsys.readouterr().err
    monkeypatch.setenv("TQDM_DISABLE", "1")
    assert list(progress(range(20), 20, "Reading")) == list(range(20))
    assert not capsys.readouterr().err
