tract_library(tract_cpu_ops tract_ops)
target_link_libraries(tract_ops INTERFACE tract_cpu_ops) # some ops' `prepare` is defined here
tract_precompile(tract_cpu_ops)
