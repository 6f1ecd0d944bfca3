find_package(Catch2 REQUIRED)
find_package(nlohmann_json REQUIRED)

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

# One program, test_<folder>, for the tests in a folder.
function(tract_tests folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  if(sources)
    add_executable(test_${folder} ${sources} $<TARGET_OBJECTS:test_force_workers>)
    target_link_libraries(test_${folder} PRIVATE test_main ${ARGN})
    target_precompile_headers(test_${folder} REUSE_FROM test_support)
    add_test(NAME ${folder} COMMAND test_${folder})
  endif()
endfunction()

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support STATIC ${support_sources})
target_link_libraries(test_support PUBLIC tract_pulse Catch2::Catch2)
tract_precompile(test_support <random> support/catch.h)
set_source_files_properties(support/program.cpp PROPERTIES COMPILE_DEFINITIONS
                            "TRACT_PROGRAM=\"${PROJECT_BINARY_DIR}/tract\";TRACT_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\"")

foreach(folder kernels tensor facts ops codegen pulse runtime)
  tract_tests(${folder} test_support)
endforeach()
foreach(folder tf passes control wide)
  tract_tests(${folder} test_support tract_tf tract_proto)
endforeach()
# Its loops over elements are most of the time that a random graph takes.
set_source_files_properties(passes/error_bound.cpp PROPERTIES COMPILE_OPTIONS -O2 SKIP_PRECOMPILE_HEADERS ON)
foreach(example classify custom_op)
  add_executable(${example} ${PROJECT_SOURCE_DIR}/docs/examples/embed/${example}.cpp)
  target_link_libraries(${example} PRIVATE tract::tract)
  add_test(NAME example_${example} COMMAND ${example} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/docs/examples)
endforeach()
set_tests_properties(example_classify PROPERTIES PASS_REGULAR_EXPRESSION "\n0\\.99")
set_tests_properties(example_custom_op PROPERTIES PASS_REGULAR_EXPRESSION "^0, 1\\.5\n")

foreach(folder app export inspect gates stream manual)
  tract_tests(${folder} test_support tract_app nlohmann_json::nlohmann_json)
  if(TARGET test_${folder})
    add_dependencies(test_${folder} tract)
  endif()
endforeach()
add_test(NAME page_in_browser COMMAND test_inspect "[browser]")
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
