import pytest

from tests.tools import ENGINE, TOOLS
from tfengine.engines import adopt_engine_from_path, find_engine, installed_engines, point_default_link
from tfengine.errors import EngineError
from tfengine.install import install_engine


def script(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


def test_executables_are_listed_newest_first_without_the_default_link(tmp_path):
    for name in ("terraform_1.9.8", "terraform_1.15.5"):
        script(tmp_path / name, "")
    (tmp_path / "LICENSE.txt").touch()
    point_default_link(tmp_path, "terraform_1.9.8")

    assert installed_engines(tmp_path) == ["terraform_1.15.5", "terraform_1.9.8"]
    assert (tmp_path / "terraform").readlink().name == "terraform_1.9.8"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("echo Terraform v0.12.31", "old is version 0.12.31; the oldest supported"),
        ("exit 3", "old does not run"),
    ],
)
def test_an_engine_that_cannot_be_used_is_reported_by_name(tmp_path, text, message):
    script(tmp_path / "old", text)

    with pytest.raises(EngineError, match=message):
        find_engine(tmp_path, "old")


def test_an_engine_on_path_is_copied_in_under_its_version_and_a_broken_one_is_passed_over(
    tmp_path, monkeypatch
):
    script(tmp_path / "path" / "terraform", "exit 1")
    (tmp_path / "path" / "tofu").symlink_to(TOOLS / "bin" / ENGINE)
    monkeypatch.setenv("PATH", str(tmp_path / "path"))

    assert adopt_engine_from_path(tmp_path / "bin") == ENGINE
    assert [(path.name, path.is_symlink()) for path in (tmp_path / "bin").iterdir()] == [(ENGINE, False)]


def test_a_version_that_is_not_one_is_refused_before_any_download(tmp_path):
    with pytest.raises(EngineError, match=r"such as 1\.9\.8"):
        install_engine(tmp_path, "terraform", "latest")
