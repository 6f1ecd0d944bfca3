tract_library(tract_passes tract_ops)
