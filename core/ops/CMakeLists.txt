tract_library(tract_ops tract_graph)
