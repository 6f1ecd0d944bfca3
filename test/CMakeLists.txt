find_package(Catch2 REQUIRED)
find_package(nlohmann_json REQUIRED)

# All test programs share one precompiled header, so their flags must be alike.
set(CMAKE_POSITION_INDEPENDENT_CODE OFF)
# Tests spend their time in the library, so their own code is compiled for a short build.
add_compile_options(-O0)

if(TARGET Catch2::Catch2WithMain AND Catch2_VERSION VERSION_GREATER_EQUAL 3)
  add_library(test_main ALIAS Catch2::Catch2WithMain)
else()
  add_library(test_main STATIC main.cpp)
  target_include_directories(test_main PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(test_main PUBLIC Catch2::Catch2)
endif()

add_library(test_force_workers OBJECT force_workers.cpp)
target_link_libraries(test_force_workers PRIVATE tract_kernels)

# The folders mirror the source tree. Each is one program, named after its last part: test_kernels for core/kernels.
function(tract_tests folder)
  cmake_path(GET folder FILENAME name)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_executable(test_${name} ${sources} $<TARGET_OBJECTS:test_force_workers>)
  target_link_libraries(test_${name} PRIVATE test_main test_support ${ARGN})
  target_precompile_headers(test_${name} REUSE_FROM test_support)
  add_test(NAME ${name} COMMAND test_${name})
  if(tract_app IN_LIST ARGN)
    add_dependencies(test_${name} tract)
  endif()
endfunction()

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support STATIC ${support_sources})
target_link_libraries(test_support PUBLIC tract_pulse Catch2::Catch2)
tract_precompile(test_support <random> support/catch.h)
set_source_files_properties(support/program.cpp PROPERTIES COMPILE_DEFINITIONS
                            "TRACT_PROGRAM=\"${PROJECT_BINARY_DIR}/tract\";TRACT_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\"")

foreach(folder base kernels tensor facts ops pulse)
  tract_tests(core/${folder})
endforeach()
foreach(folder core/passes core/cpu core/runtime core/control core/inspect core/api tf/graph)
  tract_tests(${folder} tract::tract tract_proto)
endforeach()
target_sources(test_api PRIVATE core/pulse/allocations.cpp)
# Its loops over elements are most of the time that a random graph takes.
set_source_files_properties(core/passes/error_bound.cpp PROPERTIES COMPILE_OPTIONS -O2 SKIP_PRECOMPILE_HEADERS ON)
foreach(example classify custom_op)
  add_executable(${example} ${PROJECT_SOURCE_DIR}/docs/examples/embed/${example}.cpp)
  target_link_libraries(${example} PRIVATE tract::tract)
  add_test(NAME example_${example} COMMAND ${example} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/docs/examples)
endforeach()
set_tests_properties(example_classify PROPERTIES PASS_REGULAR_EXPRESSION "\n0\\.99")
set_tests_properties(example_custom_op PROPERTIES PASS_REGULAR_EXPRESSION "^0, 1\\.5\n")

add_library(plugin SHARED core/api/shared/plugin.cpp)
target_link_libraries(plugin PRIVATE tract::tract)
target_link_options(plugin PRIVATE $<$<NOT:$<BOOL:${TRACT_SANITIZE}>>:-Wl,--no-undefined>)
add_executable(plugin_host core/api/shared/host.cpp)
target_link_libraries(plugin_host PRIVATE plugin)
add_test(NAME shared_library COMMAND plugin_host WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/docs/examples)

foreach(folder app/cli app/cli/bench app/cli/compare app/cli/dump app/cli/optimize app/cli/run docs)
  tract_tests(${folder} tract_app nlohmann_json::nlohmann_json)
endforeach()
add_executable(toy_tract app/cli/toy/toy_format.cpp)
target_link_libraries(toy_tract PRIVATE tract_app)
set_target_properties(toy_tract PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_dependencies(test_cli toy_tract)
add_test(NAME page_in_browser COMMAND test_dump "[browser]")
set_tests_properties(page_in_browser PROPERTIES SKIP_REGULAR_EXPRESSION "Skipped: ")

# Without libFuzzer they are still compiled, so that they keep up with the code.
file(GLOB fuzzers CONFIGURE_DEPENDS fuzz/*.cpp)
foreach(source ${fuzzers})
  cmake_path(GET source STEM name)
  if(TRACT_FUZZERS)
    add_executable(fuzz_${name} ${source})
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(fuzz_${name} OBJECT ${source})
  endif()
  target_link_libraries(fuzz_${name} PRIVATE test_support tract_app tract_proto)
endforeach()

# The benchmark compiles this itself. The target gives clang-tidy its flags.
add_library(hide_avx512 MODULE EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/scripts/bench/hide_avx512.cpp)
