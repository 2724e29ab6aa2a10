import io
import subprocess
import sys
import tarfile
import threading

import pytest

from insulscope.errors import UserError
from insulscope.store import Asset, Store
from insulscope.store.snapshot import CopyResult, copy, receive, send
from tests.store.samples import save


@pytest.fixture
def host(tmp_path):
    with Store(tmp_path / "host", create=True) as opened:
        yield opened


def test_a_later_pull_fetches_only_what_is_new_and_keeps_the_labels(store, host):
    store.patrol.load("day", [Asset("P1"), Asset("P2")])
    first = save(store, "P1")
    assert copy(store, host) == CopyResult(1, 1, [])
    host.set_labels({first.key: {"perforated": "yes"}})
    save(store, "P2")
    store.patrol.move("skip")
    command = [sys.executable, "-m", "insulscope.store.snapshot", store.folder]
    stream = subprocess.check_output(command, input="\n".join(host.evidence.names()).encode())
    assert receive(io.BytesIO(stream), host) == CopyResult(1, 1, [])
    assert host.inspections() == store.inspections()
    assert host.patrol.routes() == store.patrol.routes()
    assert [row[1:] for row in host.label_log()] == [(first.key, "perforated", "yes")]
    assert copy(store, host) == CopyResult(0, 0, [])


def test_a_copy_of_a_folder_in_use_is_whole(store, host):
    saver = threading.Thread(target=lambda: [save(store) for _ in range(40)])
    with Store(store.folder) as reader:
        saver.start()
        while saver.is_alive():
            assert copy(reader, host).missing == []
        copy(reader, host)
    assert [each.sequence for each in host.inspections()] == list(range(1, 41))


def test_a_stream_that_is_cut_short_adds_no_record(store, host):
    save(store)
    send(store, stream := io.BytesIO())
    for length in (0, 700, 2500, 8000, 30_000):
        with pytest.raises(UserError, match="cut short"):
            receive(io.BytesIO(stream.getvalue()[:length]), host)
        assert host.inspections() == []
    assert copy(store, host) == CopyResult(1, 0, [])


def test_evidence_lost_at_the_source_is_named_and_holds_nothing_up(store, host):
    gone, damaged, _ = (save(store).readings[0].evidence for _ in range(3))
    store.evidence.path(gone).unlink()
    store.evidence.path(damaged).write_bytes(b"rot")
    assert copy(store, host) == CopyResult(3, 1, sorted([gone, damaged]))


def test_a_stream_cannot_write_outside_the_folder(host):
    with tarfile.open(fileobj=(stream := io.BytesIO()), mode="w") as archive:
        archive.addfile(tarfile.TarInfo("../escape"), io.BytesIO())
    with pytest.raises(UserError, match="not the name of an evidence file"):
        receive(io.BytesIO(stream.getvalue()), host)
