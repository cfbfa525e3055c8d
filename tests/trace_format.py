"""Takes both formats apart and puts a trace together again, by docs/formats.md alone."""

import struct
from dataclasses import dataclass
from typing import Dict, Iterator, List, Tuple

HEADER_BYTES = 8192
CHUNK_BYTES = 32768
CHUNK_HEADER_BYTES = 120
# Offset and size.
HEADER_TEXTS = {
    "boot_id": (240, 40), "host": (280, 72), "user": (352, 64), "label": (416, 256),
    "job": (672, 256), "light_reason": (928, 256), "unwinder": (1184, 128),
    "executable": (1312, 1024), "command": (2336, 4096),
}
PID_AT = 24
ANCHOR_WALL_AT = 72
LAUNCH, KERNEL = 0, 5
TEXT, API, DEVICE, MODULE, STACK, SYMBOL, MACHINE = range(32, 39)
PROCESS, CHUNK, END = 1, 2, 3


def take_varint(data: bytes, at: int) -> Tuple[int, int]:
    """Its value, and where it ends."""
    value = shift = 0
    while True:
        value |= (data[at] & 0x7F) << shift
        at, shift = at + 1, shift + 7
        if data[at - 1] < 0x80:
            return value, at


@dataclass
class Record:
    kind: int
    fields: Dict[int, int]
    # These two are offsets in the file.
    tail: int
    end: int


@dataclass
class Chunk:
    at: int
    sequence: int
    holds_names: bool
    records: List[Record]


def records(trace: bytes, at: int, end: int) -> Iterator[Record]:
    previous: Dict[int, Dict[int, int]] = {}
    while at < end:
        kind = trace[at]
        length, body = take_varint(trace, at + 1)
        mask, at = take_varint(trace, body)
        fields = previous.setdefault(kind, {}) if kind < 16 else {}
        for field in (bit for bit in range(64) if mask >> bit & 1):
            change, at = take_varint(trace, at)
            fields[field] = (fields.get(field, 0) + (change >> 1 ^ -(change & 1))) % 2**64
        yield Record(kind, dict(fields), at, body + length)
        at = body + length


def chunks(trace: bytes) -> Iterator[Chunk]:
    for at in range(HEADER_BYTES, len(trace), CHUNK_BYTES):
        magic, committed, sequence, holds_names = struct.unpack_from("<4sIQ32xI", trace, at)
        if magic == b"CHNK":
            start = at + CHUNK_HEADER_BYTES
            yield Chunk(at, sequence, holds_names, list(records(trace, start, start + committed)))


def with_chunks(trace: bytes, kept: List[Chunk]) -> bytes:
    return trace[:HEADER_BYTES] + b"".join(trace[c.at:c.at + CHUNK_BYTES] for c in kept)


def sections(merged: bytes) -> Iterator[Tuple[int, int, int]]:
    """The kind, start and end of each."""
    at = 16
    while at < len(merged):
        kind, size = struct.unpack_from("<H2xI", merged, at)
        yield kind, at, at + 8 + size
        at += 8 + size
