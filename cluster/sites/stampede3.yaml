# TACC's Stampede3, on its Skylake nodes. The icx queue has 80 cores per node, and spr 112.
partition: skx
time: "4:00:00"
nodes: 1
cores_per_node: 48
launcher: ibrun
shared_nodes: false
