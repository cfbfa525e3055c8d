"""Runs a command beside a file system of one folder, which has a quota or stalls as a server may.

It needs a mount namespace of its own. At the end its files are copied to the folder `kept`.
"""

import argparse
import errno
import os
import select
import struct
import subprocess
import sys
import time
from pathlib import Path
from typing import Dict, Optional

LOOKUP, FORGET, GETATTR, SETATTR, UNLINK, OPEN, READ, WRITE = 1, 2, 3, 4, 10, 14, 15, 16
STATFS, RELEASE, INIT, CREATE, INTERRUPT, BATCH_FORGET = 17, 18, 26, 35, 36, 42
ROOT_NODE = 1
SETS_SIZE = 1 << 3
BIG_WRITES = 1 << 5
MOST_WRITTEN_BYTES = 1 << 16
REQUEST_HEAD = struct.Struct("<IIQQ16x")
CLOSING_SECONDS = 30


def refusal(number: int) -> OSError:
    return OSError(number, os.strerror(number))


class FileSystem:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.nodes: Dict[bytes, int] = {}
        self.contents: Dict[int, bytearray] = {ROOT_NODE: bytearray()}
        self.open_files = 0

    def used_bytes(self) -> int:
        return sum(map(len, self.contents.values()))

    def attributes(self, node: int) -> bytes:
        mode = 0o40777 if node == ROOT_NODE else 0o100666
        return struct.pack("<QQ44xII20x", node, len(self.contents[node]), mode, 1)

    def entry(self, name: bytes) -> bytes:
        if name not in self.nodes:
            raise refusal(errno.ENOENT)
        return struct.pack("<Q32x", self.nodes[name]) + self.attributes(self.nodes[name])

    def write(self, content: bytearray, offset: int, data: bytes) -> None:
        """One that copies on write needs room even to overwrite."""
        more = len(data) if self.options.copy_on_write else offset + len(data) - len(content)
        if self.used_bytes() + more > self.options.quota:
            if self.options.copy_on_write:
                self.options.quota = self.used_bytes()
            raise refusal(errno.EDQUOT)
        content.extend(bytes(max(0, offset - len(content))))
        content[offset:offset + len(data)] = data

    def answer(self, operation: int, node: int, body: bytes) -> Optional[bytes]:
        content = self.contents.get(node, bytearray())
        self.open_files += (operation in (OPEN, CREATE)) - (operation == RELEASE)
        if operation in (FORGET, BATCH_FORGET, INTERRUPT):
            return None
        if operation == INIT:
            return struct.pack("<4I4xI40x", 7, 26, 0, BIG_WRITES, MOST_WRITTEN_BYTES)
        if operation == STATFS:  # a large, empty disk
            return struct.pack("<3Q16x3I28x", *[1 << 30] * 3, 4096, 255, 4096)
        if operation == LOOKUP:
            return self.entry(body.rstrip(b"\0"))
        if operation == CREATE:
            name = body[16:].split(b"\0")[0]
            self.nodes[name] = len(self.contents) + 1
            self.contents[self.nodes[name]] = bytearray()
            return self.entry(name) + bytes(16)
        if operation == SETATTR and body[0] & SETS_SIZE:
            del content[struct.unpack_from("<Q", body, 16)[0]:]
        if operation in (GETATTR, SETATTR):
            return bytes(16) + self.attributes(node)
        if operation in (READ, WRITE):
            offset, size = struct.unpack_from("<QI", body, 8)
            if operation == READ:
                return bytes(content[offset:offset + size])
            self.write(content, offset, body[-size:])
            return struct.pack("<I4x", size)
        if operation == UNLINK:
            del self.nodes[body.rstrip(b"\0")]
        if operation in (UNLINK, RELEASE, OPEN):
            return bytes(16 if operation == OPEN else 0)
        raise refusal(errno.ENOSYS)

    def serve_one(self, device: int) -> None:
        request = os.read(device, 2 * MOST_WRITTEN_BYTES)
        _, operation, number, node = REQUEST_HEAD.unpack_from(request)
        try:
            error, reply = 0, self.answer(operation, node, request[REQUEST_HEAD.size:])
        except OSError as refused:
            error, reply = -refused.errno, b""
        if reply is not None:
            os.write(device, struct.pack("<IiQ", 16 + len(reply), error, number) + reply)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quota", type=int, default=sys.maxsize, metavar="BYTES")
    parser.add_argument("--copy-on-write", action="store_true")
    parser.add_argument("--stall-at", type=int, default=sys.maxsize, metavar="BYTES",
                        help="from then on it answers nothing until the command has ended")
    parser.add_argument("folder", type=Path)
    parser.add_argument("command", nargs=argparse.REMAINDER)
    options = parser.parse_args()
    options.folder.mkdir(exist_ok=True)
    device = os.open("/dev/fuse", os.O_RDWR)
    settings = f"fd={device},rootmode=40000,user_id=0,group_id=0"
    mount = ["mount", "-i", "-t", "fuse", "-o", settings, "none", str(options.folder)]
    subprocess.run(mount, pass_fds=[device], check=True)
    files, command = FileSystem(options), subprocess.Popen(options.command)
    running_at = time.monotonic()
    while time.monotonic() < running_at + CLOSING_SECONDS:
        if files.used_bytes() >= options.stall_at:
            command.wait()
        if command.poll() is None:
            running_at = time.monotonic()
        elif not files.open_files:
            break
        if select.select([device], [], [], 0.02)[0]:
            files.serve_one(device)
    kept = options.folder.with_name("kept")
    kept.mkdir(exist_ok=True)
    for name, node in files.nodes.items():
        (kept / os.fsdecode(name)).write_bytes(files.contents[node])
    return command.returncode


if __name__ == "__main__":
    sys.exit(main())
