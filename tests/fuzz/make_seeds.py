"""Writes each fixture of format 2 as seeds of fuzz_native, in the parts of recording_parts.c. Needs `zstd`."""
import re
import struct
import subprocess
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1]
IMAGE, STATUS_WORD, REGION, CHECKPOINT, RAW, PACKED_REGION, BLOCK, SIDE_FILE, COMMAND = 0, 1, 5, 6, 8, 9, 10, 11, 12
IN_FILE, IN_RING, IN_KEPT, IN_BUFFER = range(4)
SIDE_FILES = ["*.layout", "deleted-counts", "deleted-processes", "attached", "pack/*.project"]
CHUNK, BLOCK_HEADER_SIZE, IDENTITY_SIZE, RING_WORDS = struct.Struct("<4sIQQII"), 64, 72, range(10, 13)
MAGIC = struct.pack("<I", 0x6b6843f7)

# These are zeroed, or each run would load the debug information of the system's libraries.
SYSTEM_BUILD_ID = re.compile(rb"(?:(?<=\.so\.\d\x14)|(?<=python3\.\d\d\x14)).{20}", re.S)

# A seed stays small: it has the first images, and the start of their long blocks of events.
MOST_IMAGES, MOST_EVENT_BYTES, MOST_RING_CHUNKS = 2, 1500, 2

# Positions in the command_lines of fuzz_native.c
COMMANDS = {"leaks": [0, 1, 6, 8], "hits": [2], "branches": [2, 6, 9], "deleted": [2], "libcalls": [3, 4, 6, 7],
            "arguments": [5], "min-time": [3], "ring": [1, 3], "python": [10], "attached": [0, 11],
            "resident": [0]}


def part(kind, number, data=b""):
    return struct.pack("<BBH", kind, number, len(data)) + data


def varint(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def chunks(data):
    """The image, kind, number and body of each."""
    start = data.find(MAGIC)
    while 0 <= start <= len(data) - CHUNK.size:
        _, _, image, size, kind, number = CHUNK.unpack_from(data, start)
        yield image, kind, number, data[start + CHUNK.size:start + size]
        start = data.find(MAGIC, start + size)


def block(home, number, header, records):
    is_events = header[28] == 0
    records = SYSTEM_BUILD_ID.sub(bytes(20), records)
    return part(BLOCK, home << 6 | number, header + records[:MOST_EVENT_BYTES if is_events else None])


def sealed_block(home, number, body):
    frame = body[8 + BLOCK_HEADER_SIZE:]
    records = subprocess.run(["zstd", "-d"], input=frame, capture_output=True, check=True).stdout
    return block(home, number, body[8:8 + BLOCK_HEADER_SIZE], records)


def buffer(number, body):
    size, start = struct.unpack_from("<I", body, 8)[0], 16 + BLOCK_HEADER_SIZE
    if size == 0:
        return part(RAW, number << 3 | 2, body[:start])
    return block(IN_BUFFER, number, body[16:start], body[start:start + size])


def ring_parts(stream, head, tail):
    for _, kind, number, body in list(chunks((stream * 2)[tail % len(stream):][:head - tail]))[:MOST_RING_CHUNKS]:
        yield part(CHECKPOINT, 0, body[4:]) if kind == 6 else sealed_block(IN_RING, number, body)


def image_parts(own, ids):
    """recording_parts.c numbers the images from 1."""
    status = next(body for kind, _, body in own if kind == 1)
    (parent,) = struct.unpack_from("<Q", status, 8)
    parent = ids.index(parent) + 1 if parent in ids else 0
    yield part(IMAGE, 0, status[:8] + struct.pack("<Q", parent) + status[16:IDENTITY_SIZE])
    words = [word >> 16 for word in struct.unpack_from("<16Q", status, IDENTITY_SIZE)]
    yield from (part(STATUS_WORD, index, varint(word)) for index, word in enumerate(words)
                if word and index not in RING_WORDS)
    for kind, number, body in own:
        if kind == 2:
            yield buffer(number, body)
        elif kind == 3:
            yield sealed_block(IN_FILE, number, body)
        elif kind in (4, 8):
            yield part(REGION if kind == 4 else PACKED_REGION, number, body)
        elif kind == 9:
            yield from (sealed_block(IN_KEPT, number, kept) for _, _, number, kept in list(chunks(body))[:1])
    if stream := b"".join(body for kind, _, body in own if kind == 5):
        yield from ring_parts(stream, *words[11:13])


def recording_parts(folder):
    found = [chunk for path in sorted(folder.glob("*.trace")) for chunk in chunks(path.read_bytes())]
    ids = [image for image, kind, _, _ in found if kind == 1][:MOST_IMAGES]
    for image in ids:
        yield from image_parts([chunk[1:] for chunk in found if chunk[0] == image], ids)
    for number, pattern in enumerate(SIDE_FILES):
        for path in folder.glob(pattern):
            key = struct.pack("<Q", int(path.stem, 16)) if path.suffix == ".layout" else b""
            yield part(SIDE_FILE, number, key + path.read_bytes())


for name, commands in COMMANDS.items():
    parts = b"".join(recording_parts(TESTS / "fixtures" / "version-2" / name))
    for command in commands:
        (TESTS / "fuzz" / "seeds" / "native" / f"{name}-{command}").write_bytes(parts + part(COMMAND, command))
