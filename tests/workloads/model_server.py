"""Serves a small model over HTTP on loopback. Usage: model_server.py fastapi|threads|asyncio|socket

It prints its port and pid. GET /N runs the model on N tokens, /miss also sleeps for 0.4 s, and /health runs
no operator.
"""

import asyncio
import http.server
import os
import socket
import sys
import time

import torch

torch.set_num_threads(1)
model = torch.nn.TransformerEncoderLayer(128, 4, 512, batch_first=True).eval()
listener = socket.create_server(("127.0.0.1", 0))
REPLY = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"


def answer(what: str):
    if what == "miss":
        time.sleep(0.4)  # MISS
    if what != "health":
        with torch.inference_mode():
            model(torch.ones(1, int(what) if what.isdigit() else 32, 128))
    return "ok"


def answer_bytes(request):
    answer(request.split()[1][1:].decode())
    return REPLY


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        answer(self.path[1:])
        self.wfile.write(REPLY)


async def serve_streams():
    async def serve_connection(reader, writer):
        while request := await reader.read(4096):
            writer.write(answer_bytes(request))
        writer.close()

    await (await asyncio.start_server(serve_connection, sock=listener)).serve_forever()


def ready():
    answer("32")
    print(listener.getsockname()[1], os.getpid(), flush=True)


if sys.argv[1] == "fastapi":
    import fastapi
    import uvicorn

    app = fastapi.FastAPI()
    app.get("/{what}")(answer)
    ready()
    uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])
elif sys.argv[1] == "threads":
    server = http.server.ThreadingHTTPServer(None, Handler, bind_and_activate=False)
    server.socket = listener
    ready()
    server.serve_forever()
elif sys.argv[1] == "asyncio":
    ready()
    asyncio.run(serve_streams())
else:
    ready()
    while True:
        with listener.accept()[0] as connection:
            connection.sendall(answer_bytes(connection.recv(4096)))
