"""Ray, inside a network namespace that has nothing but loopback."""

import os
import subprocess
import sys

import bystander
from conftest import unavailable
from worlds import shortcut_audit

SCAN_ON_TWO_NODES = """
import sys, bystander
from ray.cluster_utils import Cluster

cluster = Cluster(True, head_node_args={"num_cpus": 1, "include_dashboard": False, "object_store_memory": 10**8})
try:
    doomed = [cluster.add_node(num_cpus=1, object_store_memory=10**8)]

    def kill_a_node(stage, done, total):
        if stage == "Editing photos" and done and doomed:
            cluster.remove_node(doomed.pop(), allow_graceful=False)

    bystander.open(sys.argv[1]).scan(ray=cluster.address, progress=kill_a_node)
    assert not doomed
finally:
    cluster.shutdown()
"""


def test_a_cluster_gives_the_same_table_though_a_node_is_killed(tmp_path):
    if subprocess.run("unshare -rn ip link set lo up", shell=True, capture_output=True).returncode:
        unavailable("unshare and ip, for a network namespace")
    alone, shared = (bystander.open(shortcut_audit(tmp_path / name)) for name in ("alone", "shared"))
    inside = [
        "unshare",
        "-rn",
        "sh",
        "-c",
        'ip link set lo up && exec "$@"',
        "-",
        sys.executable,
        "-c",
        SCAN_ON_TWO_NODES,
    ]
    # Without its cluster mode, Ray takes loopback for its address and does not look for another.
    settings = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "SECONDS_PER_BATCH": "0.02"}
    result = subprocess.run(
        [*inside, shared.path], env=os.environ | settings, capture_output=True, text=True, timeout=400
    )
    assert result.returncode == 0, result.stderr[-3000:]
    assert shared.patterns().equals(alone.scan())
    assert shared.latest_scan().summary.device == "Ray, 2 CPUs"
