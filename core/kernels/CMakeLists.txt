find_package(hwy REQUIRED)
find_library(PTHREADPOOL pthreadpool REQUIRED)

tract_library(tract_kernels Threads::Threads)
target_link_libraries(tract_kernels PRIVATE ${PTHREADPOOL} INTERFACE tract_base)
# Highway's headers only: its shared library calibrates a timer as it loads, which adds 4 ms to every start.
target_include_directories(tract_kernels SYSTEM PRIVATE $<TARGET_PROPERTY:hwy::hwy,INTERFACE_INCLUDE_DIRECTORIES>)
# On Arm, GCC's early scheduling pass hoists so many loads that a register tile spills to the stack.
target_compile_options(tract_kernels PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fno-schedule-insns>)
# Honours `#pragma omp simd`, and links no OpenMP library.
set_source_files_properties(typed_loops.cpp integer/panels.cpp PROPERTIES COMPILE_OPTIONS -fopenmp-simd)
# Clang warns of each such loop that it leaves scalar, as it does under a sanitizer.
target_compile_options(tract_kernels PRIVATE $<$<CXX_COMPILER_ID:Clang>:-Wno-pass-failed>)
# A model's Mul and Add must not become one FMA: x * s - c is exactly 0 where c is the rounded product.
set_source_files_properties(element_loops.cpp PROPERTIES COMPILE_OPTIONS -ffp-contract=off)
# Every height of tile must round alike, so that a row's result does not depend on the rows beside it.
set_source_files_properties(scaled/scaled_product.cpp PROPERTIES COMPILE_OPTIONS -ffp-contract=off)
# Nor may the products that are rounded to a quantised value.
set_source_files_properties(integer/depthwise.cpp integer/elements.cpp integer/means.cpp integer/requantiser.cpp
                            PROPERTIES COMPILE_OPTIONS -ffp-contract=off)
# Its tiles take every register, and interleave additions and multiply-adds as the source does.
set_source_files_properties(inner_product/inner_product.cpp PROPERTIES COMPILE_OPTIONS
                            "-ffp-contract=off;$<$<CXX_COMPILER_ID:GNU>:-fno-schedule-insns2>")
if(TRACT_SANITIZE STREQUAL "thread")
  target_compile_options(tract_kernels PRIVATE -O1)
endif()
