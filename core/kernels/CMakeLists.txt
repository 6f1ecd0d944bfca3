find_package(hwy REQUIRED)

tract_library(tract_kernels Threads::Threads)
target_link_libraries(tract_kernels PRIVATE hwy::hwy)
