"""Takes both formats apart and puts a trace together again, by docs/formats.md alone."""

import ctypes
import struct
import zlib
from dataclasses import dataclass, replace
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
CHECKSUM_AT = 112
RECORDER_PID_AT = 116
CHUNK_COUNT_AT = 120
DROPPED_AT = 6464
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


def unzigzag(value: int) -> int:
    return value >> 1 ^ -(value & 1)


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
        fields = previous.setdefault(kind, {}) if kind < 32 else {}
        for field in (bit for bit in range(64) if mask >> bit & 1):
            change, at = take_varint(trace, at)
            fields[field] = (fields.get(field, 0) + unzigzag(change)) % 2**64
        yield Record(kind, dict(fields), at, body + length)
        at = body + length


def chunk_header(data: bytes, at: int, version: int) -> Tuple[bytes, int, int, bool, int]:
    """Its magic, bytes of records, sequence number, whether it holds names, and its events."""
    form = "<4sIQ32xI4x16I" if version == 1 else "<4sII30xH12x32H"
    magic, size, sequence, holds_names, *counts = struct.unpack_from(form, data, at)
    return magic, size, sequence, bool(holds_names), sum(counts)


def chunks(trace: bytes) -> Iterator[Chunk]:
    for at in range(HEADER_BYTES, len(trace), CHUNK_BYTES):
        magic, committed, sequence, holds_names, _ = chunk_header(trace, at, trace[8])
        if magic == b"CHNK":
            start = at + CHUNK_HEADER_BYTES
            yield Chunk(at, sequence, holds_names, list(records(trace, start, start + committed)))


def with_chunks(trace: bytes, kept: List[Chunk]) -> bytes:
    return sealed(trace[:HEADER_BYTES] + b"".join(trace[c.at:c.at + CHUNK_BYTES] for c in kept))


def sealed(changed: bytes) -> bytes:
    """With the checksums and the count of chunks that fit a changed trace."""
    trace = bytearray(changed)

    def store(field: int, start: int, size: int) -> None:
        struct.pack_into("<I", trace, field, 0)
        struct.pack_into("<I", trace, field, zlib.crc32(trace[start:start + size]))

    if trace[8] > 1:
        for at in range(HEADER_BYTES, len(trace), CHUNK_BYTES):
            store(at + 48, at + CHUNK_HEADER_BYTES, chunk_header(changed, at, trace[8])[1])
            store(at + 12, at, CHUNK_HEADER_BYTES)
        struct.pack_into("<Q", trace, CHUNK_COUNT_AT, len(trace) // CHUNK_BYTES)
        store(CHECKSUM_AT, 0, HEADER_BYTES)
    return bytes(trace)


def sections(merged: bytes) -> Iterator[Tuple[int, int, int]]:
    """The kind, start and end of each."""
    at = 16
    while at < len(merged):
        kind, size = struct.unpack_from("<H2xI", merged, at)
        yield kind, at, at + 8 + size
        at += 8 + size


@dataclass
class Pattern:
    kind: int
    fields: Dict[int, int]
    gap: int = 0
    successor: int = 0


def packed_records(packed: bytes, count: int) -> Iterator[Record]:
    at = 5 * count

    def extra() -> int:
        nonlocal at
        value, at = take_varint(packed, at)
        return value

    def time(low: int, high: int) -> int:
        return unzigzag(extra() if low == high == 0xFF else low | high << 8)

    patterns = [Pattern(0, {0: 0, 1: 0, 2: 0})]
    latest_of_kind: Dict[int, int] = {}
    latest = end = correlation = 0
    for i in range(count):
        gap_low, duration_low, gap_high, duration_high, surprises = packed[i:5 * count:count]
        if surprises & 1:
            kind, mask, number = extra(), extra() << 3, len(patterns)
            model = patterns[latest_of_kind.get(kind, 0)]
            fields = dict(model.fields)
            for field in (bit for bit in range(64) if mask >> bit & 1):
                fields[field] = (fields.get(field, 0) + unzigzag(extra())) % 2**64
            patterns.append(replace(model, kind=kind, fields=fields, successor=0))
        else:
            number = extra() if surprises & 2 else patterns[latest].successor
        pattern, fields = patterns[number], patterns[number].fields
        fields[2] = correlation + 1 if fields[2] else 0
        fields[2] = (fields[2] + (unzigzag(extra()) if surprises & 4 else 0)) % 2**64
        pattern.gap += time(gap_low, gap_high)
        fields[0] = (end + pattern.gap) % 2**64
        fields[1] = (fields[1] + time(duration_low, duration_high)) % 2**64
        patterns[latest].successor = latest_of_kind[pattern.kind] = number
        latest, end, correlation = number, fields[0] + fields[1], fields[2] or correlation
        yield Record(pattern.kind, dict(fields), 0, 0)


def decompress(frame: bytes, size: int) -> bytes:
    plain = ctypes.create_string_buffer(size)
    sizes = ctypes.c_size_t(size), ctypes.c_size_t(len(frame))
    if ctypes.CDLL("libzstd.so.1").ZSTD_decompress(plain, sizes[0], frame, sizes[1]) != size:
        raise ValueError("a damaged frame")
    return plain.raw


def merged_chunks(merged: bytes) -> Iterator[Chunk]:
    """Their records' offsets mean nothing."""
    for at, end in ((start + 8, end) for kind, start, end in sections(merged) if kind == CHUNK):
        magic, size, sequence, names, count = chunk_header(merged, at, 1 if merged[8] < 3 else 2)
        data = decompress(merged[at + CHUNK_HEADER_BYTES:end], size)
        found = packed_records(data, count) if magic == b"PACK" else records(data, 0, size)
        yield Chunk(at, sequence, names, list(found))
