"""Makes an input for tests/fuzz/recording.cpp. Usage: pack_recording.py < FILE.tprec > INPUT

To add the process's sample file, run it again: pack_recording.py < FILE.tpsam >> INPUT
"""

import sys

CHUNK, FILE_HEADER, CHUNK_HEADER, USED = 1 << 16, 1024, 64, slice(12, 16)

sys.stdout.buffer.write(sys.stdin.buffer.read(CHUNK)[:FILE_HEADER])
while chunk := sys.stdin.buffer.read(CHUNK):
    sys.stdout.buffer.write(chunk[: CHUNK_HEADER + int.from_bytes(chunk[USED], "little")])
