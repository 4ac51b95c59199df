import os

from pcbbench import Dataset, Images


def named(source):
    return Dataset((), Images([], [], [], []), source=str(source)).name


def test_a_name_is_the_real_folders_and_is_always_text(tmp_path):
    (tmp_path / "line-3").mkdir()
    (tmp_path / "latest").symlink_to("line-3")
    assert named(tmp_path / "latest") == named(f"{tmp_path}/line-3/") == "line-3"
    assert named(os.fsdecode(b"/data/caf\xe9")) == r"caf\udce9"
    assert named("") == "dataset"
