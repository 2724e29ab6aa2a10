import numpy as np
import pytest

from insulscope_handheld import pins, protocol
from insulscope_handheld.controls import SOUNDS, TICK_MS, Buttons, Buzzer
from tests.firmware.bench import Pi, sound
from tests.firmware.controller import pictures_in
from tests.firmware.interpreter import FIRMWARE

BLACK, RED, WHITE = [0, 0, 0], [206, 0, 0], [255, 255, 255]


def boot(micropython, story):
    """Return the pictures, the frames sent, and the notes of a run of main.py."""
    pi = Pi([sound()])
    pi.receive(protocol.encode(protocol.Hello("handheld", 1, "")))
    pi.receive(protocol.encode(protocol.AskSetup()))
    pi.votes["ultrasound"] = [1, 0]
    for _ in range(4):
        pi.work()
    main = FIRMWARE / "insulscope_handheld" / "main.py"
    output = micropython.script("fake_pico", story, main, stdin=b"".join(pi.outbox))
    lines = output.splitlines()
    pictures = pictures_in(b"\n".join(line for line in lines if line[:1] not in b"$#"))
    notes = [line[2:].decode() for line in lines if line.startswith(b"#")]
    frames = protocol.Decoder().feed(output)
    return {name: picture for name, (picture, _) in pictures.items()}, frames, notes


def test_main_draws_sounds_takes_a_button_and_gives_way_to_mpremote(micropython):
    pictures, frames, notes = boot(micropython, "plain")
    assert frames[0] == protocol.Hello("handheld", protocol.VERSION, "unreleased")
    # A finding, the menu that Y opened, and a lost link.
    assert [pictures[ms][100, 0].tolist() for ms in ("200", "1300", "5000")] == [RED, WHITE, BLACK]
    assert not np.array_equal(pictures["5000"], pictures["stopped"])
    assert notes[:4] == ["tone 2400", "tone 3000", "tone 3600", "tone 800"]
    assert notes[-2:] == ["watchdog 7", "reset"]


def test_a_crash_replaces_the_verdict_and_still_lets_mpremote_in(micropython):
    pictures, _, notes = boot(micropython, "crash")
    assert [pictures[ms][100, 0].tolist() for ms in ("200", "1300")] == [RED, BLACK]
    assert "watchdog 7" in notes


def test_ctrl_c_during_the_timers_callback_is_not_lost(micropython):
    pictures, _, notes = boot(micropython, "interrupted")
    assert (list(pictures), notes[-2]) == (["200", "stopped"], "watchdog 7")


def test_y_held_at_the_start_skips_the_application(micropython):
    pictures, frames, notes = boot(micropython, "held")
    assert (list(pictures), frames, notes) == (["stopped"], [], ["watchdog 7", "reset"])


def test_no_pin_is_used_twice():
    numbers = [*pins.DISPLAY.values(), *pins.BUTTONS.values(), pins.BUZZER]
    assert len(set(numbers)) == len(numbers)


@pytest.mark.parametrize(
    ("levels", "presses"),
    [
        ("1" + "0101001" + "0" * 400 + "1010" + "1" * 9, 1),
        ("1" + "000001111100000", 2),
        ("1" + "0001" * 20, 0),
        ("0" * 50, 0),
        ("1" + "0000011111" * 50, 4),
    ],
    ids=["bouncing", "twice", "interference", "stuck", "bounded"],
)
def test_buttons_are_debounced(levels, presses):
    samples = map(int, levels)
    buttons = Buttons({"a": lambda: next(samples)})
    for _ in levels[1:]:
        buttons.tick()
    assert buttons.pressed == ["a"] * presses


def test_sounds_play_in_turn_and_end_in_silence():
    tones, heard = [0], []
    buzzer = Buzzer(tones.append)
    buzzer.play("finding")
    buzzer.play("fault")
    for _ in range(2000 // TICK_MS):
        buzzer.tick()
        heard.append(tones[-1])
    assert [tone for tone in tones if tone] == [2400, 3000, 3600, 800]
    assert heard.count(800) * TICK_MS == SOUNDS["fault"][0][1]
    assert heard[-1] == 0
