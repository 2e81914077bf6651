"""A single run's database is made from Prefect's models, and must hold what its migrations give."""

import json
import os
import subprocess
import sys

import pytest

from evoquant_tasks.prefect_server import own_server

SCRIPT = """
import asyncio, json, sqlite3, sys
from prefect.server.database import provide_database_interface
from evoquant_tasks.prefect_app import create_tables

def schema():
    ask, found = sqlite3.connect(sys.argv[1]).execute, {}
    for (table,) in ask("select name from sqlite_master where type = 'table'").fetchall():
        columns = ask("select name from pragma_table_info(?)", [table])
        indexes = ask('select name from pragma_index_list(?) where "unique"', [table]).fetchall()
        keys = {
            " ".join(sorted(str(x) for (x,) in ask("select name from pragma_index_info(?)", one)))
            for one in indexes
        }
        found[table] = [sorted(name for (name,) in columns), sorted(keys)]
    return found

async def both():
    await create_tables()
    created = schema()
    await provide_database_interface().drop_db()
    await provide_database_interface().create_db()
    print(json.dumps([created, schema()]))

asyncio.run(both())
"""
WRITTEN = ("flow", "flow_run", "flow_run_state", "task_run", "task_run_state", "artifact")


@pytest.mark.service
def test_the_tables_that_a_run_writes_have_the_migrated_columns_and_unique_keys(tmp_path):
    settings = dict(os.environ) | own_server(tmp_path, 1, "no:server")
    settings = {name: value for name, value in settings.items() if value is not None}
    command = [sys.executable, "-c", SCRIPT, tmp_path / "prefect.db"]
    created, migrated = json.loads(subprocess.check_output(command, env=settings, timeout=300))
    for table in (*WRITTEN, "artifact_collection"):
        assert created[table] == migrated[table], table
