import os

import pytest

from tests.servers import Executable, Link, write_files
from tests.tfengine.sources.trees import MAIN, files_in, refusal
from tfengine.errors import SourceError
from tfengine.sources import DirectorySource, fetch, normalize_subdirectory


@pytest.mark.parametrize("name", ["a.tf", "a.tf.json", "a.tofu", "a.tofu.json"])
def test_every_kind_of_terraform_file_counts(tmp_path, name):
    assert files_in(fetch(DirectorySource(write_files(tmp_path, {name: "{}"})))) == {name: "{}"}


@pytest.mark.parametrize("name", ["._main.tf", "main.tfvars", "folder.tf/notes", ".terraform/a/main.tf"])
def test_what_terraform_would_not_read_does_not_count(tmp_path, name):
    assert "No other folder has" in refusal(DirectorySource(write_files(tmp_path, {name: ""})))


def test_the_digest_changes_with_paths_bytes_modes_and_link_targets(tmp_path):
    variants = [
        {"a": "x"},
        {"b": "x"},
        {"a": "y"},
        {"a": Executable("x")},
        {"a": Link("x")},
        {"a": Link("y")},
    ]
    roots = [write_files(tmp_path / str(number), MAIN | files) for number, files in enumerate(variants)]
    assert len({fetch(DirectorySource(root)).digest for root in roots}) == len(variants)


def test_times_and_private_modes_change_nothing(tmp_path):
    source = DirectorySource(write_files(tmp_path, MAIN))
    before = fetch(source)
    os.utime(tmp_path / "main.tf", (1, 1))
    (tmp_path / "main.tf").chmod(0o600)
    assert fetch(source) == before


def test_git_metadata_and_pipes_are_left_out(tmp_path):
    write_files(tmp_path, MAIN | {".git/config": "", "module/.git": "gitdir: elsewhere"})
    os.mkfifo(tmp_path / "pipe")
    assert files_in(fetch(DirectorySource(tmp_path))) == MAIN


def test_an_absolute_link_inside_the_tree_becomes_relative(tmp_path):
    write_files(tmp_path, MAIN | {"a/main.tf": Link(str(tmp_path / "main.tf"))})
    assert files_in(fetch(DirectorySource(tmp_path)))["a/main.tf"] == Link("../main.tf")


def test_a_link_that_leaves_and_comes_back_is_refused(tmp_path):
    root = write_files(tmp_path / "code", MAIN | {"a.tf": Link("../code/main.tf")})
    assert "leaves the source's tree" in refusal(DirectorySource(root))


def test_the_source_and_its_subdirectory_may_be_links(tmp_path):
    files = {"v2/main.tf": "", "latest": Link("v2"), "loop": Link("loop")}
    (tmp_path / "current").symlink_to(write_files(tmp_path / "release", files))
    assert files_in(fetch(DirectorySource(tmp_path / "current"), "latest")) == files


def test_a_path_that_is_no_directory_is_refused(tmp_path):
    write_files(tmp_path, MAIN)
    assert "does not exist" in refusal(DirectorySource(tmp_path / "gone"))
    assert "is not a directory" in refusal(DirectorySource(tmp_path / "main.tf"))


def test_a_subdirectory_outside_the_source_is_refused(tmp_path):
    write_files(tmp_path, {"a/main.tf": "", "b/main.tf": ""})
    assert "leaves the source's tree" in refusal(DirectorySource(tmp_path / "a"), "../b")


@pytest.mark.parametrize("text", ["a/b", "./a/b/", "/a/b", "a\\b\\", "  a/b ", "//a//b", "a / b", "a/c/../b"])
def test_a_subdirectory_may_be_spelt_in_many_ways(text):
    assert normalize_subdirectory(text) == "a/b"


@pytest.mark.parametrize("text", ["", " ", ".", "./", "/", "a/.."])
def test_the_root_is_blank(text):
    assert normalize_subdirectory(text) == ""


@pytest.mark.parametrize("text", ["..", "/../a", "a/../../b", "..\\a"])
def test_a_subdirectory_may_not_climb_out(text):
    with pytest.raises(SourceError, match="leaves the source's tree"):
        normalize_subdirectory(text)
