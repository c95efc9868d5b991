"""Proxies and private certificate authorities, for git and for zips."""

import os

import pytest

from tests.certificates import write_certificate
from tests.servers import file_server, git_server
from tests.tfengine.sources.trees import AUTH, MAIN, files_in, make_zip, refusal
from tfengine.sources import GitSource, ZipUrlSource, fetch


@pytest.fixture(autouse=True)
def no_settings_of_the_machine(monkeypatch):
    for name in list(os.environ):
        if name.lower().endswith("_proxy") or name.startswith(("GIT_SSL_", "SSL_CERT_", "CURL_CA_")):
            monkeypatch.delenv(name)


@pytest.fixture
def certificate(tmp_path):
    return write_certificate(tmp_path / "server.pem")


@pytest.mark.parametrize("variable", ["GIT_SSL_CAINFO", "SSL_CERT_FILE"])
def test_git_trusts_a_private_authority_only_once_it_is_named(certificate, monkeypatch, variable):
    with git_server(auth=AUTH, certificate=certificate) as server:
        url = server.redirect("/old", server.create("code", MAIN).url)
        source = GitSource(url, credentials=server.credentials())
        monkeypatch.setenv("GIT_SSL_NO_VERIFY", "1")
        assert "Could not fetch" in refusal(source)
        monkeypatch.setenv(variable, str(certificate))
        assert files_in(fetch(source)) == MAIN


def test_a_download_trusts_a_private_authority_only_once_it_is_named(certificate, monkeypatch):
    with file_server(certificate=certificate) as server:
        source = ZipUrlSource(server.put("/a.zip", make_zip(MAIN)))
        assert "certificate verify failed" in refusal(source)
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert files_in(fetch(source)) == MAIN


def test_git_goes_through_the_proxy(monkeypatch):
    with git_server() as origin, git_server() as proxy:
        proxy.create("code", MAIN)
        monkeypatch.setenv("http_proxy", proxy.url)
        assert files_in(fetch(GitSource(f"{origin.url}/code.git"))) == MAIN
        assert origin.requests == []


def test_a_download_goes_through_the_proxy(monkeypatch):
    with file_server() as origin, file_server() as proxy:
        proxy.put("/a.zip", make_zip(MAIN))
        monkeypatch.setenv("http_proxy", proxy.url)
        assert files_in(fetch(ZipUrlSource(f"{origin.url}/a.zip"))) == MAIN
        assert origin.requests == []
