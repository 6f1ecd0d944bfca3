tract_library(tract_graph tract_facts tract_kernels)
tract_unite(tract_graph)
