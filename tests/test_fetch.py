"""Downloads, against a server on the loopback address."""

import io
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

from tlcore.cli import app
from tlcore.data.cache import DataError, cache_folder, data_folder
from tlcore.data.catalog import DATASETS, MANIFEST, Dataset
from tlcore.data.fetch import fetch, find, identity

FILES = {"a/1.txt": b"one" * 999, "b/2.txt": b"two"}


def zipped(files):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, content in (files | {"__MACOSX/a/9.txt": b"", "README": b""}).items():
            archive.writestr(f"repo-123/{name}", content)
    return stream.getvalue()


def tarred(files):
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w:gz") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return stream.getvalue()


PAGES = {
    "/good.zip": zipped(FILES),
    "/12345": tarred(FILES),
    "/cut.zip": zipped(FILES),
    "/short.tar.gz": tarred(FILES)[:80],
    "/page.zip": b"<!DOCTYPE html><title>Sign in</title>",
    "/partial.zip": zipped({"a/1.txt": b"one"}),
    "/pages.zip": zipped(FILES | {"b/2.txt": b"<html>Quota exceeded"}),
}


@pytest.fixture
def serve(monkeypatch):
    """Call it with the paths that the data set `toy` is offered at. It returns the list of requests."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            body = PAGES.get(self.path.replace("flaky", "good"), b"")
            self.send_response(200 if body else 404)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            drops = self.path == "/cut.zip" or requests == ["/flaky.zip"]
            self.wfile.write(body[:100] if drops else body)

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()

    def offer(*paths):
        sources = tuple((f"http://127.0.0.1:{server.server_port}{path}",) for path in paths)
        monkeypatch.setitem(DATASETS, "toy", Dataset("toy", "a/ and b/", r"([ab])/(\d\.txt)", ("a", "b"), sources))
        monkeypatch.setenv("TLCORE_OFFLINE", "0")
        monkeypatch.setattr("pooch.core.time", SimpleNamespace(sleep=lambda seconds: None))
        return requests

    yield offer
    server.shutdown()
    server.server_close()


@pytest.mark.parametrize("good", ["/good.zip", "/12345"])
def test_sources_are_tried_in_turn_and_the_result_is_cached(serve, good):
    requests = serve("/dead.zip", "/page.zip", good, "/never.zip")
    assert {name: path.read_bytes() for name, path in fetch("toy").files.items()} == FILES
    fetch("toy")
    assert requests == [*["/dead.zip"] * 4, "/page.zip", good]


@pytest.mark.parametrize("path", ["/dead.zip", *list(PAGES)[2:]])
def test_a_bad_source_gives_one_message_and_leaves_nothing(serve, path, tmp_path):
    serve(path)
    with pytest.raises(DataError, match=f"Put a/ and b/ in {data_folder() / 'toy'}"):
        fetch("toy")
    assert [file for file in tmp_path.rglob("*") if file.is_file() and file.suffix != ".lock"] == []
    assert list((cache_folder() / "downloads").glob("*/")) == []


def test_a_member_that_climbs_out_of_its_archive_is_never_written(serve, tmp_path):
    serve()
    (tmp_path / "x.tgz").write_bytes(tarred(FILES | {f"../../../{name}": b"outside" for name in FILES}))
    assert len(fetch("toy", tmp_path / "x.tgz").files) == len(FILES)
    assert not [file for file in tmp_path.rglob("*") if file.is_file() and file.read_bytes() == b"outside"]


def test_offline_mode_asks_no_server(serve, monkeypatch):
    requests = serve("/good.zip")
    monkeypatch.setenv("TLCORE_OFFLINE", "1")
    result = CliRunner().invoke(app, ["data", "toy", "--download"])
    assert (result.exit_code, requests) == (1, [])
    assert "TLCORE_OFFLINE forbids downloads" in result.output


def test_identity_is_of_the_content_and_another_copy_is_other_data(serve, tmp_path, monkeypatch):
    serve()
    for name, content in {"x.zip": zipped(FILES), "x.tgz": tarred(FILES)}.items():
        (tmp_path / name).write_bytes(content)
    published = fetch("toy", tmp_path / "x.zip").identity
    assert fetch("toy", tmp_path / "x.tgz").identity == published
    monkeypatch.setitem(MANIFEST, "toy", {"identity": published})
    assert (find("toy"), identity("toy")) == (None, published)

    (data_folder() / "toy").mkdir(parents=True)
    (data_folder() / "toy/mine.zip").write_bytes(zipped(FILES | {"b/2.txt": b"changed"}))
    with pytest.warns(UserWarning, match="differs"):
        assert identity("toy") != published
    assert [file.name for file in data_folder().rglob("*.*")] == ["mine.zip"]


def test_line_ends_do_not_change_the_identity_of_posts(tmp_path):
    def posts(name, content):
        for split in ("train", "test"):
            (tmp_path / name / f"20news-bydate-{split}/group").mkdir(parents=True)
            (tmp_path / name / f"20news-bydate-{split}/group/1").write_bytes(content)
        (tmp_path / name / "vocabulary.txt").write_text("words\n")
        with pytest.warns(UserWarning, match="differs"):
            return fetch("20news", tmp_path / name).identity

    assert posts("git", b"a\n\nwords\n") == posts("archive", b"a\r\n\r\nwords\n") != posts("other", b"a\n\nword\n")


def test_a_dropped_download_is_tried_again(serve):
    requests = serve("/flaky.zip")
    assert (len(fetch("toy").files), requests) == (len(FILES), ["/flaky.zip"] * 2)
