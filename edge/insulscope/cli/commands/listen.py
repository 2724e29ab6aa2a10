"""Hear ultrasound, shifted down: from a file, or live from the microphone.

The 10 kHz round the centre are heard. Discharge buzzes or crackles at the pitch of the mains.
"""

import argparse
from dataclasses import replace
from pathlib import Path

from insulscope.cli import options
from insulscope.errors import UserError
from insulscope.sensors import Sensor
from insulscope.settings import add_config, load_settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", nargs="?", type=Path, metavar="FILE", help="default: listen live")
    parser.add_argument(
        "--centre", "--center", metavar="HZ", help="such as 40000 or 40k (default: the settings')"
    )
    parser.add_argument(
        "--gain", type=float, metavar="DB", help="default: the settings', or to suit the file"
    )
    parser.add_argument("--out", type=Path, metavar="WAV", help="write the sound, and do not play")
    parser.add_argument("--output", metavar="NAME", help="the headphones or speaker to play on")
    parser.add_argument("--device", metavar="NAME", help="the microphone, when live")
    options.add_sensor(parser, required=False)
    add_config(parser)
    options.add_reading(parser)


def run(arguments: argparse.Namespace) -> int:
    from insulscope.cli.overrides import with_sensors
    from insulscope.dsp.heterodyne import highest_centre_hz
    from insulscope.recordings import ReadOptions, open_recording
    from insulscope.sources.device import expected_format
    from insulscope.sources.listening import files
    from insulscope.sources.listening.playing import centre_from, play
    from insulscope.sources.opening import open_source
    from insulscope.sources.paced import RecordingSource

    settings = load_settings(arguments.config)
    if arguments.gain is not None and not -60 <= arguments.gain <= 80:
        raise UserError("Choose a --gain from -60 to 80 dB.")
    if arguments.file:
        recording = open_recording(arguments.file, ReadOptions.from_arguments(arguments))
        stream = recording.stream
        stream.require_usable_rate()
    elif arguments.out:
        raise UserError("--out needs a FILE to shift. `insulscope record` makes one.")
    else:
        sensor = arguments.sensor or settings.sound.sensor
        table = with_sensors(settings, [sensor], arguments.device).inputs[0]
        stream = expected_format(table)
    if stream.sensor is Sensor.LEAKAGE or (arguments.out and stream.sensor is Sensor.HETERODYNE):
        raise UserError(f"This is {stream.sensor}, and only ultrasound is shifted down.")

    listening = replace(settings.listening, device=arguments.output or settings.listening.device)
    if stream.sensor is Sensor.ULTRASOUND:
        usual_hz = min(listening.centre_hz, highest_centre_hz(stream.rate_hz))
        centre_hz = centre_from(arguments.centre, stream) if arguments.centre else usual_hz
        gain_db = arguments.gain
        if gain_db is None and arguments.file:
            gain_db = files.comfortable_gain_db(recording, centre_hz)
        gain_db = listening.gain_db if gain_db is None else gain_db
        listening = replace(listening, centre_hz=centre_hz, gain_db=gain_db)
    if arguments.out:
        files.write_audio(arguments.out, recording, listening.centre_hz, listening.gain_db)
        print(f"{arguments.out}: {listening.centre_hz / 1000:g} kHz, {listening.gain_db:+.0f} dB")
    else:
        play(
            lambda: RecordingSource(recording) if arguments.file else open_source(table),
            stream,
            listening,
            or_default=not arguments.output,
        )
    return 0
