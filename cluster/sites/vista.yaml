# TACC's Vista, on its Grace-Grace (Arm) nodes. The gh and gh-dev queues have 72 cores per node.
partition: gg
time: "4:00:00"
nodes: 1
cores_per_node: 144
launcher: ibrun
shared_nodes: false
