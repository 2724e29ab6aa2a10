"""Reads recordings as instruments and people save them, and writes our own."""

from insulscope.recordings.finding import find_recordings
from insulscope.recordings.opening import ChannelInfo, RecordingFile, describe, open_recording
from insulscope.recordings.traces import ReadOptions
from insulscope.recordings.writing import write_recording

__all__ = [
    "ChannelInfo",
    "ReadOptions",
    "RecordingFile",
    "describe",
    "find_recordings",
    "open_recording",
    "write_recording",
]
