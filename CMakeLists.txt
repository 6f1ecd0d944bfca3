cmake_minimum_required(VERSION 3.22)
project(tract VERSION 0.1.0 LANGUAGES CXX)

option(TRACT_KERAS "Read Keras models, which takes libhdf5" ON)
option(TRACT_ONNX "Read ONNX models" ON)
option(TRACT_TFLITE "Read TFLite files, which takes FlatBuffers" ON)
option(TRACT_TESTS "Build the tests" OFF)
option(TRACT_PYTHON "Build the Python package, for a Python that has nanobind" OFF)
option(TRACT_FUZZERS "Build the libFuzzer targets, with Clang" OFF)
set(TRACT_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")
option(TRACT_UNITY "Compile related files together, which is faster" ON)
option(TRACT_WERROR "Treat warnings as errors" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# So that the library links into a shared object. Without interposition, that costs a program nothing.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_options(-fno-semantic-interposition)
if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
elseif(NOT CMAKE_BUILD_TYPE)
  add_compile_options(-O2 -DNDEBUG) # inside another project, whose build type is not ours to set
endif()
# -O3 doubles the build time and gains nothing: the hot loops are vectorised by hand.
string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # Without these settings, ccache would not cache what uses a precompiled header.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_SLOPPINESS=pch_defines,time_macros ${CCACHE})
  add_compile_options($<$<CXX_COMPILER_ID:GNU>:-fpch-preprocess>
                      "$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>")
endif()

add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -Wno-sign-compare -Wno-psabi
                    $<$<BOOL:${TRACT_WERROR}>:-Werror>)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # GCC 12 raises these falsely inside std::string and std::optional.
  add_compile_options(-Wno-restrict -Wno-maybe-uninitialized -Wno-array-bounds -Wno-stringop-overflow
                      -Wno-stringop-overread)
  if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
    add_compile_options(-mstringop-strategy=libcall) # `rep movs` and `rep stos` are slow to start
  endif()
endif()

if(TRACT_SANITIZE)
  # The tests of threads spend their time in the kernels, so the rest is compiled for a short build.
  set(level -O1)
  if(TRACT_SANITIZE STREQUAL "thread")
    set(level -O0)
    add_compile_definitions(TRACT_THREAD_SANITIZER)
  endif()
  # The check of vptrs opens a pipe, which the process that reads an HDF5 file may not.
  add_compile_options(${level} -fsanitize=${TRACT_SANITIZE} -fno-sanitize=vptr -fno-sanitize-recover=all -fno-omit-frame-pointer
                      $<$<BOOL:${TRACT_FUZZERS}>:-fsanitize=fuzzer-no-link>)
  add_link_options(-fsanitize=${TRACT_SANITIZE})
endif()

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(fmt REQUIRED)

include(scripts/cmake/Targets.cmake)

add_subdirectory(core)
add_subdirectory(proto)
add_subdirectory(tf)
if(TRACT_ONNX)
  add_subdirectory(onnx)
endif()

add_library(tract_library INTERFACE)
add_library(tract::tract ALIAS tract_library)
set_target_properties(tract_library PROPERTIES EXPORT_NAME tract)
target_compile_features(tract_library INTERFACE cxx_std_20)
target_include_directories(tract_library INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/tf/api>)
target_link_libraries(tract_library INTERFACE tract_api)

if(PROJECT_IS_TOP_LEVEL)
  add_subdirectory(app)
  include(scripts/cmake/Install.cmake)
endif()

if(TRACT_TESTS OR TRACT_FUZZERS)
  enable_testing()
  add_subdirectory(test)
endif()
