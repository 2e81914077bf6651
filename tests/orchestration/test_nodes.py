"""A whole cycle and its report on two Ray nodes. They run in a process of their own."""

import json
import subprocess
import sys

import pytest

from evoquant_core.simulation.market import simulate
from evoquant_core.study.records.store import StudyStore
from support import BRIEF, finished_study, new_study

pytestmark = pytest.mark.service

SIZE = BRIEF | {"alpha.models": "ridge", "search.population": 16, "search.generations": 2}
SCRIPT = """
import json, sys, zlib
from evoquant_tasks.environment import PRIVATE, environment
from evoquant_tasks.janitor import janitor
from evoquant_tasks.ray_cluster import new_scratch, on_loopback, private_nodes

scratch = new_scratch()
(scratch / "ray").mkdir()  # where a test cluster notes its address
settings = PRIVATE | {"RAY_TMPDIR": str(scratch)}
with janitor(scratch) as hand_over, environment(settings), on_loopback():
    import ray
    from ray._private.internal_api import node_stats
    from ray.cluster_utils import Cluster
    from evoquant_core.report.html import file_report
    from evoquant_core.study.records.snapshot import development_panel
    from evoquant_core.study.records.store import StudyStore
    from evoquant_core.study.run.cycle import run_cycle
    from evoquant_tasks.pool import RayPool

    with private_nodes(scratch):
        cluster = Cluster()
        cluster.add_node(num_cpus=1, include_dashboard=False, temp_dir=str(scratch))
        far = cluster.add_node(num_cpus=1)
    ray.init(address=cluster.address, log_to_driver=False)
    hand_over()
    study = StudyStore.open(sys.argv[1])
    close = development_panel(StudyStore.open(study.location)).fields["close"].tobytes()
    checksum = zlib.crc32(close)
    seen, put = {"contexts": [], "copies": 0}, ray.put

    def counting(value):
        seen["copies"] += close in ray.cloudpickle.dumps(value)
        return put(value)

    def received():
        stats = node_stats(far.node_ip_address, far.node_manager_port, include_memory_info=True)
        return stats.store_stats.cumulative_created_bytes

    class Watched(RayPool):
        def map(self, work, context, items):
            if hasattr(context, "panel"):
                seen["contexts"].append(type(context).__name__)
            return super().map(work, context, items)

    def node_of(context, _):
        assert zlib.crc32(context[1].fields["close"]) == checksum
        return ray.get_runtime_context().get_node_id()

    def on_both_nodes(context):
        while len(set(pool.map(node_of, context, range(8)))) < 2:
            pass

    ray.put, pool = counting, Watched(2)
    on_both_nodes(("first", development_panel(StudyStore.open(study.location))))
    seen["first"] = received()
    for name in ("second", "third"):
        on_both_nodes((name, development_panel(StudyStore.open(study.location))))
    seen["later"], seen["matrix"] = received() - seen["first"], len(close)
    seen["fields"] = len(development_panel(StudyStore.open(study.location)).fields)
    # A context with no panel lets those go, so that the cycle has to send its own.
    pool.map(max, 0, [1])
    seen["copies"] = 0
    run_cycle(study, pool)
    file_report(study, pool)
    ray.shutdown()
    cluster.shutdown()
print(json.dumps(seen))
"""


@pytest.fixture(scope="module")
def prices():
    """Enough for a matrix to go to a node's shared memory."""
    return simulate(assets=64, bars=560, seed=3).prices


@pytest.fixture(scope="module")
def location(prices, tmp_path_factory):
    return new_study(tmp_path_factory.mktemp("nodes") / "study", prices, SIZE).location


@pytest.fixture(scope="module")
def seen(location):
    printed = subprocess.check_output([sys.executable, "-c", SCRIPT, location], timeout=400)
    return json.loads(printed.splitlines()[-1])


def test_a_node_receives_a_panel_once_however_often_it_is_loaded(seen):
    assert seen["first"] >= seen["fields"] * seen["matrix"]
    assert seen["later"] < seen["matrix"]


def test_the_contexts_of_a_cycle_share_one_copy_of_the_panel(seen):
    assert set(seen["contexts"]) >= {"SearchContext", "PoolContext", "TearsheetBuilder"}
    assert seen["copies"] == 1, seen["contexts"]


def test_two_nodes_give_the_study_of_one_process(seen, location, prices, tmp_path):
    alone = finished_study(tmp_path, prices, overrides=SIZE)
    assert StudyStore.open(location).history.head == alone.history.head
