"""`download` and `prepare` of named data sets, against a server on loopback."""

import base64
import hashlib
import http.server
import threading
from dataclasses import replace
from types import SimpleNamespace

import pandas as pd
import pytest

from cptool.data.datasets import catalogue, downloading
from cptool.errors import CptoolError

BODY = b"user,item,rating\na,x,1\nb,y,2\n"
ENTRY = """
[{name}]
summary = "A test"
paper = true
modes = ["who", "what"]
shape = [2, 2]
entries = 2
test_share = 0.5
licence = "none"
"""
SOURCE = """
[[{name}.sources]]
url = "{url}/{file}"
checksum = "sha256:{digest}"
layout = "table"
"""


class Handler(http.server.BaseHTTPRequestHandler):
    """Gives each path its scripted replies in turn, and the last one from then on."""

    def do_GET(self):
        self.server.asked.append(self.path[1:])
        self.server.logins.append(self.headers["Authorization"])
        script = self.server.replies.get(self.path[1:], [404])
        reply = script.pop(0) if len(script) > 1 else script[0]
        if isinstance(reply, int):
            self.send_error(reply)
            return
        self.send_response(200)
        self.send_header("Content-Length", str(len(BODY)))
        self.end_headers()
        self.wfile.write(reply)

    def log_message(self, *_):
        pass


@pytest.fixture
def site(tmp_path, monkeypatch):
    """A catalogue of the data sets `one` (a.csv or b.csv) and `two` (c.csv), and their server."""
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.replies, server.asked, server.logins = {}, [], []
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    url, digest = f"http://127.0.0.1:{server.server_port}", hashlib.sha256(BODY).hexdigest()
    text = ""
    for name, files in {"one": ["a.csv", "b.csv"], "two": ["c.csv"]}.items():
        text += ENTRY.format(name=name)
        text += "".join(SOURCE.format(name=name, url=url, file=f, digest=digest) for f in files)
    (tmp_path / "datasets.toml").write_text(text)
    datasets = catalogue.read_catalogue(tmp_path / "datasets.toml")
    monkeypatch.setattr(catalogue, "catalogue", lambda: datasets)
    monkeypatch.setattr("pooch.core.time", SimpleNamespace(sleep=lambda seconds: None))
    monkeypatch.setenv("CPTOOL_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("CPTOOL_MIRROR", raising=False)
    folder = tmp_path / "data" / "downloads"
    yield SimpleNamespace(
        url=url, replies=server.replies, asked=server.asked, logins=server.logins, folder=folder
    )
    server.shutdown()
    server.server_close()


def kept(site):
    return {path.name: path.read_bytes() for path in site.folder.iterdir()}


def test_passing_faults_are_retried_and_a_good_file_is_fetched_once(cli, site):
    site.replies["a.csv"] = [503, BODY[:9], BODY]
    assert cli("download", "one").code == cli("download", "one").code == 0
    assert (site.asked, kept(site)) == (["a.csv"] * 3, {"a.csv": BODY})


@pytest.mark.parametrize(("fault", "tries"), [(404, 1), (500, 3), (BODY[:9], 3), (BODY.upper(), 3)])
def test_the_next_source_is_tried_and_nothing_partial_is_left(cli, site, fault, tries):
    site.replies |= {"a.csv": [fault], "b.csv": [BODY]}
    assert cli("download", "one").code == 0
    assert (site.asked, kept(site)) == (["a.csv"] * tries + ["b.csv"], {"b.csv": BODY})


@pytest.mark.parametrize("command", ["download", "prepare"])
def test_one_that_cannot_be_had_does_not_stop_the_others(cli, site, command):
    site.replies["c.csv"] = [BODY]
    done = cli(command)
    assert (done.code, kept(site)) == (1, {"c.csv": BODY})
    assert f"cannot get one; put a.csv or b.csv in {site.folder} by hand" in done.err
    assert "HTTP 404" in done.err
    assert done.out.startswith("two: ")

    (site.folder / "b.csv").write_bytes(BODY)
    assert cli(command).code == 0


def test_a_damaged_download_is_replaced(cli, site):
    site.replies["c.csv"] = [BODY]
    site.folder.mkdir(parents=True)
    (site.folder / "c.csv").write_bytes(BODY[:-1])
    assert cli("download", "two").code == 0
    assert kept(site) == {"c.csv": BODY, "c.csv.kept1": BODY[:-1]}


def test_a_mirror_comes_first_as_a_folder_or_a_url(cli, site, tmp_path):
    (tmp_path / "b.csv").write_bytes(BODY)
    site.replies["mirror/c.csv"] = [BODY]
    assert cli("download", "one", "--mirror", tmp_path).code == 0
    assert cli("download", "two", "--mirror", f"{site.url}/mirror/").code == 0
    assert site.asked == ["mirror/c.csv"]


def test_a_new_data_set_takes_only_an_entry_and_is_prepared_on_first_use(cli, site):
    site.replies["c.csv"] = [BODY]
    assert "2 x 2" in cli("info", "two").out
    frame = pd.read_parquet(site.folder.parent / "two.parquet")
    assert frame.to_dict("list") == {"who": ["a", "b"], "what": ["x", "y"], "value": [1, 2]}


def test_an_unknown_name_is_refused_before_anything_is_fetched(cli, site):
    done = cli("download", "one", "three")
    assert (done.code, site.asked) == (1, [])
    assert "choose from one, two" in done.err


@pytest.mark.parametrize("fault", [401, 500, BODY[:9], BODY.upper()])
def test_a_mirrors_password_is_sent_but_never_shown(cli, site, fault, caplog):
    site.replies["mirror/c.csv"] = [fault]
    done = cli("download", "two", "--mirror", site.url.replace("//", "//me:se@cret@") + "/mirror")
    assert site.logins[0] == "Basic " + base64.b64encode(b"me:se@cret").decode()
    assert "//***@127.0.0.1" in done.err
    assert "cret" not in done.out + done.err + caplog.text


def test_progress_is_shown_and_the_file_has_the_usual_permissions(site, tmp_path):
    site.replies["c.csv"], shown = [BODY], []
    _, path = downloading.download(catalogue.named_dataset("two"), progress=shown.append)
    assert shown[-1] == 1
    assert path.stat().st_mode == (tmp_path / "datasets.toml").stat().st_mode


def test_a_git_checksum(site):
    two = catalogue.named_dataset("two")
    origin = replace(two.sources[0], checksum="git:ce013625030ba8dba906f756967f9e9ca394464a")
    dataset = replace(two, sources=[origin])
    site.folder.mkdir(parents=True)
    (site.folder / "c.csv").write_bytes(b"jello\n")
    site.replies["c.csv"] = [BODY]
    with pytest.raises(CptoolError, match="wrong checksum"):
        downloading.download(dataset)
    (site.folder.parent / "c.csv").write_bytes(b"hello\n")
    assert downloading.download(dataset, mirror=site.folder.parent)[1].read_text() == "hello\n"
