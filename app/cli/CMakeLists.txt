find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

# Nothing here is hot, and JSON and argument parsing are slow to optimise.
add_compile_options($<$<CONFIG:Release>:-Os>)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(REMOVE_ITEM sources ${CMAKE_CURRENT_SOURCE_DIR}/main.cpp ${CMAKE_CURRENT_SOURCE_DIR}/heap.cpp)
add_library(tract_app STATIC ${sources})
target_link_libraries(tract_app PUBLIC tract_api PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json)
tract_unite(tract_app)
tract_precompile(tract_app <nlohmann/json.hpp>)
tract_embed(tract_app dump/page/page.html kPageHtml)
tract_embed(tract_app dump/page/page.css kPageStyle)
tract_embed(tract_app dump/page/page.js kPageScript)
# Declaring the options is a fifth of a small model's whole run.
set_source_files_properties(arguments.cpp PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O2> SKIP_PRECOMPILE_HEADERS ON)
set_source_files_properties(version.cpp PROPERTIES COMPILE_DEFINITIONS TRACT_VERSION="${PROJECT_VERSION}")

add_executable(tract main.cpp)
if(NOT TRACT_SANITIZE) # a sanitizer has to see each allocation
  target_sources(tract PRIVATE heap.cpp)
  set_source_files_properties(heap.cpp PROPERTIES COMPILE_OPTIONS -O2)
endif()
# The linker keeps the first copy of a template, which should be the library's, compiled for speed.
get_property(layers GLOBAL PROPERTY TRACT_LIBRARIES)
foreach(layer ${layers})
  target_sources(tract PRIVATE $<TARGET_OBJECTS:${layer}>)
endforeach()
target_link_libraries(tract PRIVATE tract_app)
target_link_options(tract PRIVATE -Wl,--gc-sections)
set_target_properties(tract PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
