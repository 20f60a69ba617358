"""Writes a version 1 recording record by record, for contents that no program could produce.

A tick is a nanosecond. Times are given from the start, and everything lies in one window.
"""

import struct

CHUNK, CHUNK_HEADER = 1 << 16, 64
JOURNAL, EVENTS, TIMELINE = 1, 3, 4
START, UNIX_START = 1000, 1_800_000_000 * 10**9
RANGE = 1


class Recording:
    def __init__(self, length=10**9):
        self.length, self.chunks, self.latest, self.ids = length, [], {}, {}
        self.rank = self.step_source = self.gpu_from = self.process_started = 0
        self.pid, self.parent, self.suffix = 1, 0, "tprec"
        self.thread(1)
        self.add(TIMELINE, 33, struct.pack("<QQ", START, START + length), flags=2)

    def add(self, kind, tag, body, value=0, flags=0):
        """Returns the record's id."""
        body += bytes(-len(body) % 8)
        if kind not in self.latest or len(self.chunks[self.latest[kind]][1]) + len(body) > CHUNK - 80:
            self.latest[kind] = len(self.chunks)
            self.chunks.append((kind, bytearray()))
        payload = self.chunks[self.latest[kind]][1]
        offset = (self.latest[kind] + 1) * CHUNK + CHUNK_HEADER + len(payload)
        payload += struct.pack("<BBHI", tag, flags, 1 + len(body) // 8, value) + body
        return offset // 8

    def text(self, tag, text, flags=0):
        return self.add(JOURNAL, tag, text.encode(), len(text.encode()), flags)

    def name(self, text, kind=0):
        if (text, kind) not in self.ids:
            self.ids[text, kind] = self.text(16, text, kind)
        return self.ids[text, kind]

    def thread(self, number):
        self.add(JOURNAL, 17, struct.pack("<iIQ16s", number, 1, 0, b"python"), number)

    def span(self, name, start, end, kind=0, stack=0, thread=1, inputs=0):
        fields = (START + start, self.name(name, kind), thread, -1, 0, stack, inputs, -1, START + end)
        self.add(EVENTS, 2, struct.pack("<QIIqIIQqQ", *fields))

    def frame(self, caller, file, function, line, module=0, native=False):
        fields = (caller, self.name(file), self.name(function), module, line)
        return self.add(JOURNAL, 24, struct.pack("<IIIIQ", *fields), line, native)

    def module(self, parent, attribute, type_name):
        return self.add(JOURNAL, 25, struct.pack("<II", self.name(attribute), self.name(type_name)), parent)

    def step(self, index, start, end):
        self.step_source = 6
        self.add(TIMELINE, 32, struct.pack("<qQQIIq", index, START + start, START + end, 1, 0, -1))

    def device(self, ordinal):
        self.gpu_from = START
        properties = (9, 0, 132, 32, 1024, 2048, 32, 65536, 65536, 49152, 232448, 233472)
        self.add(JOURNAL, 22, struct.pack("<Q96s12i", 80 << 30, b"NVIDIA H100", *properties), ordinal)

    def launch(self, name, start, end, correlation, call="cudaLaunchKernel", kind=0, size=0):
        """A call in the 10 ns before `start`, and its work on device 0."""
        fields = (START + start - 10, START + start, 1, correlation, 211, 0)
        self.add(EVENTS, 4, struct.pack("<QQ4I", *fields), self.name(call))
        fields = (START + start, START + end, 0, 1, 7, correlation, 0, size, 0, 32, 8, 1, 1, 128, 1, 1)
        self.add(EVENTS, 5, struct.pack("<QQ4IQQ8I", *fields), self.name(name), kind)

    def __bytes__(self):
        header, end = bytearray(CHUNK), START + self.length
        struct.pack_into("<8sII64s", header, 0, b"TORPREC\n", 1, 0, b"node0")
        struct.pack_into("<ii", header, 128, self.pid, self.parent)
        struct.pack_into("<q", header, 672, self.process_started)
        struct.pack_into("<QqqQqq", header, 192, START, START, UNIX_START, end, end, UNIX_START + self.length)
        struct.pack_into("<IIIi8xQ", header, 264, 0, len(self.chunks), 0, self.rank, end)
        struct.pack_into("<I", header, 328, self.step_source)
        struct.pack_into("<QQ", header, 552, self.gpu_from, self.gpu_from and end)
        blocks = [header]
        for serial, (kind, payload) in enumerate(self.chunks, 1):
            head = struct.pack("<QIIIIQ32x", serial, kind, len(payload), serial, 0, START)
            blocks.append((head + payload).ljust(CHUNK, b"\0"))
        return b"".join(blocks)

    def write(self, folder):
        (folder / "recording").mkdir(parents=True, exist_ok=True)
        path = folder / f"recording/node0_{self.pid}.{self.pid}.{self.suffix}"
        path.write_bytes(bytes(self))
        return path
