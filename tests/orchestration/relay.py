"""Publishes a container's port: joins each caller of an inherited socket to HOST and PORT."""

import asyncio
import socket
import sys
from contextlib import closing, suppress


async def pour(reader, writer):
    with closing(writer), suppress(OSError):
        while chunk := await reader.read(1 << 16):
            writer.write(chunk)
            await writer.drain()


async def relay(descriptor, host, port):
    async def join(reader, writer):
        with closing(writer), suppress(OSError):
            answers, requests = await asyncio.open_connection(host, int(port))
            await asyncio.gather(pour(reader, requests), pour(answers, writer))

    server = await asyncio.start_server(join, sock=socket.socket(fileno=int(descriptor)))
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(relay(*sys.argv[1:]))
