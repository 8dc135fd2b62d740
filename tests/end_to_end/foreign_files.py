"""Writes XRay logs and memprof files, so that tests can have exact times and any fault."""
import struct

ENTER, EXIT, TAIL_EXIT, ENTER_WITH_ARGUMENTS = range(4)


def metadata(kind, layout, *fields):
    """The padding is not zero, as in real logs."""
    return (bytes([kind * 2 + 1]) + struct.pack("<" + layout, *fields)).ljust(16, b"\xa5")


def function(action, number, delta):
    return struct.pack("<II", number << 4 | action << 1, delta)


def call(number, duration, *inside, delay=0):
    """A call that takes `duration` after whatever is inside it."""
    return function(ENTER, number, delay) + b"".join(inside) + function(EXIT, number, duration)


def argument(value):
    return metadata(6, "Q", value)


def custom_event(payload):
    return metadata(5, "ii", len(payload), 0) + payload


def typed_event(kind, payload):
    return metadata(8, "iiH", len(payload), 0, kind) + payload


def tsc_wrap(tsc):
    return metadata(3, "Q", tsc)


def extents(records):
    return metadata(7, "Q", len(records)) + records


def block(*body, tid=1, pid=10, tsc=0, second=1):
    head = metadata(0, "i", tid) + metadata(4, "qi", second, 0) + metadata(9, "i", pid) + metadata(2, "HQ", 0, tsc)
    return extents(head + b"".join(body))


def xray_header(version=5, mode=1, frequency=10**9):
    return struct.pack("<HHIQ16x", version, mode, 0xff, frequency)


def basic_function(action, number, tsc, tid=1):
    return struct.pack("<HBBiQII8x", 0, 0, action, number, tsc, tid, 10)


def basic_argument(number, value, tid=1):
    return struct.pack("<HxxiIIQ8x", 1, number, tid, 10, value)


def write_log(work, *blocks, **header):
    path = work.new_recording()
    path.write_bytes(xray_header(**header) + b"".join(blocks))
    return path


INTERNAL, LUA, C_FUNCTION, TRACE = range(1, 5)
SYMBOL, ALLOCATION, FREE, REALLOCATION = range(4)


def varint(value):
    return bytes([value]) if value < 0x80 else bytes([value & 0x7f | 0x80]) + varint(value >> 7)


def fields(*values):
    return b"".join(varint(len(value)) + value if isinstance(value, bytes) else varint(value) for value in values)


def memprof_event(source, kind, *values):
    return bytes([source << 2 | kind]) + fields(*values)


def write_memprof(work, *events, symbols=b"", end=b"\x80", version=3):
    path = work.new_recording()
    prologue = bytes([version, 0, 0, 0])
    path.write_bytes(b"ljs" + prologue + symbols + b"\x80ljm" + prologue + b"".join(events) + end)
    return path
