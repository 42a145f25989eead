# TACC's Frontera. The small queue is for one or two nodes; use normal for three or more.
partition: small
time: "4:00:00"
nodes: 1
cores_per_node: 56
launcher: ibrun
shared_nodes: false
