"""The public data sets: real files where they are present, and made-up ones in the official layouts."""

import hashlib
import shutil
import socket
import ssl
import subprocess
import threading
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pooch
import pytest

from faircf.data import all_ratings, describe, fingerprint, load_data
from faircf.data.datasets import lastfm, movielens
from faircf.errors import InputError

PLAYS, PROFILES = "usersha1-artmbid-artname-plays.tsv", "usersha1-profile.tsv"
RELEASES = {"ml1m": (movielens, "ML1M"), "ml100k": (movielens, "ML100K"), "lastfm360k": (lastfm, "LASTFM")}


def md5(path):
    return hashlib.md5(path.read_bytes()).hexdigest()


def point(monkeypatch, dataset, address, **changes):
    release = getattr(*RELEASES[dataset])
    monkeypatch.setattr(*RELEASES[dataset], replace(release, url=f"{address}/{release.archive}", **changes))


@pytest.fixture(autouse=True)
def offline(monkeypatch, tmp_path):
    """Every download goes to a loopback port that is ours and closed, and the cache is empty."""
    monkeypatch.delenv("FAIRCF_DATA", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(pooch, "os_cache", lambda _: tmp_path / "cache")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for dataset in RELEASES:
            point(monkeypatch, dataset, f"http://127.0.0.1:{closed.getsockname()[1]}")
        yield


@pytest.fixture
def site(tmp_path):
    """A folder with made-up ml1m and lastfm360k, unpacked and as archives."""
    site = tmp_path / "site"
    movies, music = site / "ml-1m", site / "lastfm-dataset-360K"
    movies.mkdir(parents=True)
    music.mkdir()
    pairs = [(user, item) for user in range(1, 21) for item in range(1, 6)]
    (movies / "ratings.dat").write_text(
        "".join(f"{u}::{i}::{1 + u * i % 5}::{900 * i + u}\n" for u, i in pairs)
    )
    (movies / "users.dat").write_text(
        "".join(f"{u}::{'FM'[u % 2]}::25::{u % 2}::00000\n" for u in range(1, 21))
    )
    (movies / "movies.dat").write_text(
        "".join(f'{i}::"Léon": part {i}::Drama\n' for i in range(1, 7)), "latin-1"
    )
    odd = [
        "u1\tm9\tbjork\t3", "u1\tm9\tbjörk\t3", 'u1\t\t"weird al\t624', 'u2\t\t12" mix\t625',
        f"u2\t\t{'long' * 50}\t1", "u3\tm9\tbjörk\t0", "u3\t\t\t7", "broken line",
        "dec 27, 2008\tm1\tartist 1\t9",
    ]  # fmt: skip
    plays = [f"u{u}\tm{i}\tartist {i}\t{5**i - 1}" for u, i in pairs]
    (music / PLAYS).write_text("\n".join(odd + plays) + "\n", "utf-8")
    profiles = [
        f"u{u}\t{['f', 'm', ''][u % 3]}\t{-1337 if u == 1 else 22}\tPeru\tFeb 1, 2007\n" for u in range(1, 21)
    ]
    (music / PROFILES).write_text("".join(profiles))
    shutil.make_archive(movies, "zip", site, movies.name)
    shutil.make_archive(music, "gztar", site, music.name)
    return site


@pytest.fixture
def address(site):
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=site)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_ml1m_has_the_published_counts(real_data):
    split = load_data("ml1m", data_dir=real_data("ml-1m"))
    summary = describe(split)
    assert (summary["users"], summary["items"], summary["caveat"]) == (6040, 3706, "")
    counts = np.bincount(all_ratings(split).train.value.astype(int))
    assert counts.tolist() == [0, 56174, 107557, 261197, 348971, 226310]
    assert summary["groups"]["gender"] == {"F": 1709, "M": 4331}
    assert (len(summary["groups"]["age"]), len(summary["groups"]["occupation"])) == (7, 21)
    assert split.titles[0] == "Toy Story (1995)"


def test_the_lastfm_sample_says_that_it_is_one(real_data):
    summary = describe(load_data("lastfm360k", data_dir=real_data("lastfm-360k-sample"), feedback="implicit"))
    assert (summary["users"], summary["caveat"], summary["rating_range"]) == (1000, "sample", [1, 1])
    assert (summary["counts"]["rows_read"], summary["counts"]["unlabelled_users"]) == (42429, 100)


def test_the_folder_the_one_above_and_the_archive_agree(site, tmp_path, monkeypatch):
    split = load_data("ml1m", data_dir=site / "ml-1m")
    assert (split.titles[0], split.caveat) == ('"Léon": part 1', "sample")
    assert split.unprotected[0].groups == ("academic/educator", "other")
    (tmp_path / "zipped").mkdir()
    shutil.copy(site / "ml-1m.zip", tmp_path / "zipped")
    for place in (site, site / "ml-1m.zip", tmp_path / "zipped"):
        assert fingerprint(load_data("ml1m", data_dir=place)) == fingerprint(split)
    monkeypatch.setenv("FAIRCF_DATA", str(site))
    assert fingerprint(load_data("ml1m")) == fingerprint(split)


def test_three_fields_in_another_order_give_the_same_split(site):
    official = load_data("ml1m", data_dir=site)
    assert set(official.item_ids[load_data("ml1m", data_dir=site, split_by="time").test.item]) == {"5"}
    path = site / "ml-1m" / "ratings.dat"
    path.write_text("\r \r".join(line.rsplit("::", 1)[0] for line in path.read_text().split()[::-1]))
    assert fingerprint(load_data("ml1m", data_dir=site)) == fingerprint(official)
    with pytest.raises(InputError, match="needs times"):
        load_data("ml1m", data_dir=site, split_by="time")


@pytest.mark.parametrize("content", ["", "1::2::x\n", "1::2::3\n1::2\n", "1::2::\n", "user,item,rating\n"])
def test_a_damaged_file_is_named(site, content):
    (site / "ml-1m" / "ratings.dat").write_text(content)
    with pytest.raises(InputError, match=r"ratings\.dat"):
        load_data("ml1m", data_dir=site)


@pytest.mark.parametrize(
    ("dataset", "name"), [("ml1m", "ml-1m.zip"), ("lastfm360k", "lastfm-dataset-360K.tar.gz")]
)
def test_an_archive_cut_short_is_named(site, dataset, name):
    (site / name).write_bytes((site / name).read_bytes()[:300])
    with pytest.raises(InputError, match=f"cannot be read from .*{name}"):
        load_data(dataset, data_dir=site / name)


def test_lastfm_plays_names_and_missing_genders(site, monkeypatch):
    split = all_ratings(load_data("lastfm360k", data_dir=site / "lastfm-dataset-360K.tar.gz"))
    rows = split.train
    by_title = dict(
        zip(zip(split.user_ids[rows.user], split.titles[rows.item], strict=True), rows.value, strict=True)
    )
    assert [by_title["u7", f"artist {i}"] for i in range(1, 6)] == [1, 2, 3, 4, 5]
    assert by_title["u1", "bjork"] == 2  # the plays of one artist's two spellings add up
    assert (by_title["u1", '"weird al'], by_title["u2", '12" mix']) == (4, 5)
    assert max(map(len, split.item_ids)) < 60
    expected = {
        "rows_read": 109, "duplicates": 1, "empty_ratings": 1, "rows_without_id": 2, "malformed_rows": 1,
        "rows_without_mbid": 3, "unlabelled_users": 7, "implausible_ages": 1,
    }  # fmt: skip
    assert {name: split.record["counts"][name] for name in expected} == expected
    assert (split.n_users, len(rows), split.caveat) == (20, 104, "sample")
    monkeypatch.setattr(lastfm, "FULL_LINES", 109)
    assert load_data("lastfm360k", data_dir=site).caveat == ""


@pytest.mark.parametrize("dataset", ["ml1m", "lastfm360k"])
def test_a_download_is_checked_and_then_cached(site, address, tmp_path, monkeypatch, dataset):
    point(monkeypatch, dataset, address)
    with pytest.raises(InputError, match="checksum is wrong"):
        load_data(dataset)
    assert not list((tmp_path / "cache").iterdir())

    point(monkeypatch, dataset, address, md5=md5(site / getattr(*RELEASES[dataset]).archive))
    expected = fingerprint(load_data(dataset, data_dir=site))
    assert fingerprint(load_data(dataset)) == expected
    shutil.rmtree(site)
    assert fingerprint(load_data(dataset)) == expected


def test_a_refused_download_gives_the_servers_answer(address, monkeypatch):
    point(monkeypatch, "ml100k", address)
    with pytest.raises(InputError, match="the server answered 404"):
        load_data("ml100k")


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make a certificate")
def test_an_untrusted_certificate_is_explained_and_the_advice_works(site, tmp_path, monkeypatch):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    files = ["-keyout", key, "-out", certificate]
    subprocess.run(["openssl", *request.split(), *files], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=site)) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        point(monkeypatch, "ml1m", f"https://127.0.0.1:{server.server_port}", md5=md5(site / "ml-1m.zip"))
        with pytest.raises(InputError, match=r"certificate .* not trusted.*REQUESTS_CA_BUNDLE"):
            load_data("ml1m")
        monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(certificate))
        assert load_data("ml1m").n_users == 20
        server.shutdown()


def test_without_a_network_the_error_says_what_to_do(tmp_path):
    with pytest.raises(InputError) as caught:
        load_data("ml100k")
    for part in ("/ml-100k.zip", str(tmp_path / "cache"), "--data-dir", "--dataset demo"):
        assert part in str(caught.value)


def test_a_wrong_data_dir_is_not_mended_by_a_download(tmp_path):
    with pytest.raises(InputError, match=r"holds neither ratings\.dat"):
        load_data("ml1m", data_dir=tmp_path)
