"""The process of an embedded Prefect server on SQLite. `prefect_server` starts it.

Its arguments are the descriptor of a listening socket, and `one-off` or `lasting`.
"""

import gc

if __name__ == "__main__":
    gc.disable()  # starting makes many objects and no garbage

import os
import socket
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from contextvars import ContextVar
from typing import Any

import uvicorn
from prefect.server.api.server import create_app
from prefect.server.database import orm_models, provide_database_interface
from prefect.server.database.configurations import AioSqliteConfiguration
from prefect.server.database.dependencies import set_database_config
from prefect.settings import get_current_settings
from sqlalchemy.schema import CreateIndex, CreateTable

from .prefect_server import DATABASE_URL, READY

_IN_REQUEST = ContextVar("in_request", default=False)


class _QueuedWrites(AioSqliteConfiguration):
    """A request's transaction waits for the write lock before it reads.

    Prefect's own reads first. If anyone else commits before it writes, SQLite refuses at once,
    whatever the timeout, and Prefect answers 503. Its Python client asks again, but its UI does
    not. The server's background services retry by themselves, so they are left as they are.
    """

    @asynccontextmanager
    async def begin_transaction(
        self, session: Any, with_for_update: bool = False
    ) -> AsyncIterator[Any]:
        locking = with_for_update or _IN_REQUEST.get()
        async with super().begin_transaction(session, locking) as transaction:
            yield transaction


class _Server(uvicorn.Server):
    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        if not get_current_settings().server.database.migrate_on_start:
            await create_tables()
        await super().startup(sockets)
        gc.freeze()
        gc.enable()
        if self.started:
            os.write(sys.stdout.fileno(), READY)
            os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # nobody reads the pipe any more


async def create_tables() -> None:
    """For a database that no later release will open. Its migrations would take seconds.

    It stays too small to need an index for speed, and Prefect declares some of those twice.
    """
    engine = await provide_database_interface().engine()
    async with engine.begin() as connection:
        for table in orm_models.Base.metadata.tables.values():
            await connection.execute(CreateTable(table))
            for index in (index for index in table.indexes if index.unique):
                await connection.execute(CreateIndex(index, if_not_exists=True))


def _serve(descriptor: int, one_off: bool) -> None:
    set_database_config(_QueuedWrites(connection_url=os.environ[DATABASE_URL]))
    app = create_app(ephemeral=one_off)

    async def marking_requests(scope: Any, receive: Any, send: Any) -> None:
        token = _IN_REQUEST.set(scope["type"] == "http")
        try:
            await app(scope, receive, send)
        finally:
            _IN_REQUEST.reset(token)

    config = uvicorn.Config(marking_requests, log_level="warning")
    _Server(config).run([socket.socket(fileno=descriptor)])


if __name__ == "__main__":
    _serve(int(sys.argv[1]), sys.argv[2] == "one-off")
