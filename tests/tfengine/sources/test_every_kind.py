"""What holds for a source whichever way it arrives."""

import random
import subprocess
import sys
from pathlib import Path

import pytest

from tests.servers import Executable, Link, file_server, git_server, write_files
from tests.tfengine.sources.trees import MAIN, files_in, make_zip, refusal
from tfengine.sources import DirectorySource, GitSource, Limits, ZipSource, ZipUrlSource, fetch, unpack

TREE = {
    "envs/prod/main.tf": "# prod",
    "envs/prod/shared.tf": Link("../../shared.tf"),
    "envs/prod/.terraform.lock.hcl": "# lock",
    "modules/café au lait/main.tf": "# module",
    "scripts/run.sh": Executable("#!/bin/sh\n"),
    "shared.tf": "# shared",
}


@pytest.fixture(params=["directory", "zip", "zip URL", "git"])
def source_of(request, tmp_path):
    match request.param:
        case "directory":
            yield lambda files: DirectorySource(write_files(tmp_path / "source", files))
        case "zip":
            yield lambda files: ZipSource(make_zip(files))
        case "zip URL":
            with file_server() as server:
                yield lambda files: ZipUrlSource(server.put("/code.zip", make_zip(files)))
        case "git":
            with git_server() as server:
                yield lambda files: GitSource(server.create("code", files).url)


def test_the_whole_tree_arrives_with_the_same_digest(source_of, tmp_path):
    source = source_of(TREE)
    fetched = fetch(source, "envs/prod")
    unpack(fetched.archive, tmp_path / "copy")

    assert files_in(fetched) == TREE
    assert fetched.digest == fetch(DirectorySource(tmp_path / "copy")).digest
    assert bool(fetched.commit) == isinstance(source, GitSource)


def test_state_and_clutter_are_left_out_and_do_not_count_towards_limits(source_of):
    clutter = [
        ".terraform/providers/aws",
        "a/.terraform/modules.json",
        "terraform.tfstate",
        "a/old.tfstate.backup",
        "terraform.tfstate.d/prod/anything",
        "__MACOSX/._main.tf",
        "a/.DS_Store",
    ]
    source = source_of(MAIN | dict.fromkeys(clutter, "x" * 1000))
    assert files_in(fetch(source, limits=Limits(unpacked_bytes=100))) == MAIN


def test_a_folder_without_terraform_files_is_refused_naming_those_that_have_some(source_of):
    message = refusal(source_of(TREE), "scripts")
    assert "no Terraform file" in message
    assert "the root (leave it blank), envs/prod, modules/café au lait" in message


def test_a_missing_subdirectory_is_refused(source_of):
    assert "no subdirectory 'envs/test'" in refusal(source_of(TREE), "envs/test")


@pytest.mark.parametrize(
    "links",
    [
        {"out": Link("../outside")},
        {"out": Link("/no-such-folder/file")},
        {"here": Link("."), "out": Link("here/..")},
    ],
)
def test_a_link_that_leaves_the_tree_is_refused(source_of, links):
    message = refusal(source_of(MAIN | links))
    assert "link 'out'" in message
    assert "leaves the source's tree" in message


def test_too_many_files_are_refused(source_of):
    assert "limit of 3 files" in refusal(source_of({f"{n}.tf": "" for n in range(4)}), files=3)


def test_a_tree_that_unpacks_too_large_is_refused(source_of):
    source = source_of(MAIN | {"zeros": bytes(1_000_001)})
    assert "larger than the limit of 1 MB" in refusal(source, unpacked_bytes=1_000_000)


@pytest.mark.parametrize("source_of", ["zip", "zip URL", "git"], indirect=True)
def test_too_large_a_download_is_refused(source_of):
    source = source_of(MAIN | {"noise": random.Random(0).randbytes(200_000)})
    assert "download limit of 0.1 MB" in refusal(source, download_bytes=100_000)


def test_a_fetch_that_runs_out_of_time_is_refused(source_of):
    assert "longer than the limit of 0 seconds" in refusal(source_of(MAIN), seconds=0)


def test_endlessly_nested_folders_are_refused(source_of):
    assert "more than 100 deep" in refusal(source_of(MAIN | {"a/" * 101 + "file": ""}))


def test_importing_the_package_loads_neither_gitpython_nor_httpx():
    script = "import sys, tfengine.sources; print({'git', 'httpx', 'django'} & sys.modules.keys())"
    output = subprocess.check_output([sys.executable, "-c", script], cwd=Path(__file__).parents[3], text=True)
    assert output == "set()\n"
