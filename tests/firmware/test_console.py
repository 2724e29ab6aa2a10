import io
import os
import subprocess
import time

import pytest

from insulscope_handheld import rows
from insulscope_handheld.console import ConsoleBoard
from tests.firmware import gallery
from tests.firmware.bench import Bench, Pi, sound


def console(terminal):
    return ConsoleBoard(bytes, len, io.StringIO(), terminal)


def test_a_log_gets_a_screen_only_when_its_words_change():
    board = console(terminal=False)
    bench = Bench(display=board).wait(1)
    settled = board.out.getvalue()
    for level_db in range(-60, -20):
        bench.hear([0, 0], 0.1, level_db=level_db)
    assert board.out.getvalue() == settled
    bench.hear([1, 0], 1)
    board.beep("finding")
    assert board.out.getvalue().count("/!\\ DISCHARGE") == 1
    assert board.out.getvalue().replace("\n", "").isprintable()


def test_a_terminal_is_redrawn_in_place():
    board = console(terminal=True)
    board.show([rows.row(rows.TITLE, "one"), rows.row(rows.WAITING, "listening")])
    height = board.out.getvalue().count("\n")
    board.show([rows.row(rows.TITLE, "two")])
    assert f"\x1b[{height}F" in board.out.getvalue()


def test_every_screen_has_all_its_words_in_ascii_but_for_users_text():
    for name, screen in gallery.screens():
        board = console(terminal=False)
        board.show(screen)
        text = board.out.getvalue()
        assert text.isascii() or not screen[0][1].isascii(), name
        words = [each for row in screen for each in row[1:3] if each.isascii()]
        assert all(each.lower() in text.lower() for each in words), name


def test_keys_stand_for_buttons():
    board = console(terminal=True)
    board.type("A\x1b[A\x1b[D?jl\n")
    assert list(iter(board.key, None)) == ["a", "up", "left", "down", "right", "press"]


def test_micropython_measures_and_saves_over_a_pseudo_terminal(micropython, tmp_path):
    tty = pytest.importorskip("tty")
    near, far = os.openpty()
    tty.setraw(far)
    os.set_blocking(near, False)
    pi, log = Pi([sound()]), tmp_path / "screens.txt"
    pi.votes["ultrasound"] = [1, 0]
    command = [micropython.path, "-m", "insulscope_handheld", os.ttyname(far)]
    with log.open("wb") as out:
        firmware = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=out, bufsize=0, env=micropython.environment()
        )

    def serve_until(words):
        unsent, deadline = b"", time.monotonic() + 60
        while words not in log.read_bytes() or unsent:
            assert time.monotonic() < deadline, log.read_text(encoding="utf-8")
            assert firmware.poll() is None
            time.sleep(0.005)
            try:
                if not unsent:
                    pi.work()
                    unsent, pi.outbox = b"".join(pi.outbox), []
                unsent = unsent[os.write(near, unsent) :]
                pi.receive(os.read(near, 4096))
            except BlockingIOError:
                continue

    try:
        for words in (b"DISCHARGE", b"A save"):
            serve_until(words)
            firmware.stdin.write(b"a\n")
        serve_until(b"Saved")
    finally:
        firmware.kill()
        firmware.communicate()
        os.close(near)
        os.close(far)
    assert [save.results[0].verdicts for save in pi.store.values()] == [[1, 0]]
