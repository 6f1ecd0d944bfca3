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

# One program, test_<folder>, for the tests in a folder.
function(tract_tests folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  if(sources)
    add_executable(test_${folder} ${sources})
    target_link_libraries(test_${folder} PRIVATE test_main ${ARGN})
    add_test(NAME ${folder} COMMAND test_${folder})
  endif()
endfunction()

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support STATIC ${support_sources})
target_link_libraries(test_support PUBLIC tract_runtime)

tract_tests(kernels tract_kernels)
foreach(folder tensor facts ops passes codegen pulse runtime)
  tract_tests(${folder} test_support)
endforeach()
foreach(folder tf export control wide)
  tract_tests(${folder} test_support tract_tf tract_proto)
endforeach()
foreach(folder app inspect gates stream manual)
  tract_tests(${folder} test_support tract_app nlohmann_json::nlohmann_json)
  if(TARGET test_${folder})
    add_dependencies(test_${folder} tract)
  endif()
endforeach()
target_compile_definitions(test_support PRIVATE TRACT_PROGRAM="${PROJECT_BINARY_DIR}/tract"
                                                TRACT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
