# Finds a library. A program links its static form, if there is one, since loading a shared library can take longer than
# running a small model. Anything else links the shared form, since few static ones are position-independent.
function(tract_find_library variable name)
  find_library(${variable}_FOR_PROGRAMS NAMES lib${name}.a ${name} REQUIRED)
  find_library(${variable}_FOR_LIBRARIES NAMES ${name} REQUIRED)
  set(is_program $<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>)
  set(${variable} $<IF:${is_program},${${variable}_FOR_PROGRAMS},${${variable}_FOR_LIBRARIES}> PARENT_SCOPE)
endfunction()

# Parsing these is a third of the time that a typical file takes to compile.
function(tract_precompile target)
  target_precompile_headers(${target} PRIVATE <algorithm> <array> <cmath> <functional> <map> <memory> <numeric>
                            <optional> <set> <span> <string> <unordered_map> <vector> <fmt/core.h> ${ARGN})
endfunction()

# Compiles the files of each folder as one, since they mostly instantiate the same templates. So two files in a folder
# must not have private names in common. A file with options of its own is compiled alone.
function(tract_unite target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${TRACT_UNITY} UNITY_BUILD_MODE GROUP)
  # GCC takes each source in such a unit for a header.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  file(GLOB_RECURSE sources RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
  foreach(source ${sources})
    cmake_path(GET source PARENT_PATH folder)
    string(MAKE_C_IDENTIFIER "in/${folder}" group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

# A library made of the sources in the current folder and below.
function(tract_library name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
  target_link_libraries(${name} PUBLIC ${ARGN})
  set_property(GLOBAL APPEND PROPERTY TRACT_LIBRARIES ${name})
endfunction()

# Compiles a text file into a target, as `extern const char* const symbol` in the namespace `tract`.
function(tract_embed target file symbol)
  get_filename_component(file ${file} ABSOLUTE)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  file(READ ${file} text)
  set(source ${CMAKE_CURRENT_BINARY_DIR}/embedded/${symbol}.cpp)
  file(CONFIGURE OUTPUT ${source} @ONLY
       CONTENT "namespace tract {\nextern const char* const @symbol@ = R\"embedded(@text@)embedded\";\n}\n")
  target_sources(${target} PRIVATE ${source})
endfunction()
