# TACC's Lonestar6. Jobs may run for 48 hours; `qlimits` lists the queues.
partition: normal
time: "4:00:00"
nodes: 1
cores_per_node: 128
launcher: ibrun
shared_nodes: false
