"""A Ray cluster of two nodes with a CPU each, until standard input ends."""

import sys

from ray.cluster_utils import Cluster

NODE = {"num_cpus": 1, "object_store_memory": 200 << 20, "node_ip_address": "127.0.0.1"}
head = {**NODE, "gcs_server_port": int(sys.argv[1]), "include_dashboard": False}
cluster = Cluster(initialize_head=True, head_node_args=head)
try:
    cluster.add_node(**NODE)
    print("ready", flush=True)
    sys.stdin.read()
finally:
    cluster.shutdown()
