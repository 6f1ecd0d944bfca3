find_package(Catch2 REQUIRED)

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

tract_tests(kernels tract_kernels)
