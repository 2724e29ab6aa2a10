"""Decodes standard input in small pieces, and prints each message's frame again."""

import sys

from insulscope_handheld.protocol import Decoder, encode

decoder = Decoder()
while data := sys.stdin.buffer.read(7):
    for message in decoder.feed(data):
        sys.stdout.buffer.write(encode(message))
