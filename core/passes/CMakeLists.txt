tract_library(tract_passes tract_cpu_ops)
tract_unite(tract_passes)
