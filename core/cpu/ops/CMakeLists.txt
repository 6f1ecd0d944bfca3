tract_library(tract_cpu_ops tract_ops)
tract_unite(tract_cpu_ops)
