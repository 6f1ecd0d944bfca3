tract_library(tract_passes tract_ops)
tract_unite(tract_passes)
tract_precompile(tract_passes)
