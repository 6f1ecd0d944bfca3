find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
unset(nanobind_DIR CACHE) # pip brings nanobind to another folder each time
find_package(nanobind CONFIG REQUIRED)

# The build lays the whole package out here, so that PYTHONPATH=build/python is enough to use it.
set(package ${PROJECT_BINARY_DIR}/python/tract_cpp)

file(GLOB sources CONFIGURE_DEPENDS native/*.cpp)
nanobind_add_module(tract_native NOMINSIZE NB_SUPPRESS_WARNINGS NB_DOMAIN tract_cpp ${sources})
set_target_properties(tract_native PROPERTIES OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package})
tract_unite(tract_native)
target_compile_definitions(tract_native PRIVATE TRACT_VERSION="${PROJECT_VERSION}")
target_link_libraries(tract_native PRIVATE tract::tract)
# The library's symbols stay private, so that they meet no other package's.
target_link_options(tract_native PRIVATE -Wl,--exclude-libs,ALL -Wl,--gc-sections)

file(GLOB python_files CONFIGURE_DEPENDS tract_cpp/*.py tract_cpp/py.typed)
file(MAKE_DIRECTORY ${package}/bin)
foreach(file ${python_files})
  cmake_path(GET file FILENAME name)
  file(CREATE_LINK ${file} ${package}/${name} SYMBOLIC)
endforeach()
file(CREATE_LINK ${PROJECT_BINARY_DIR}/tract ${package}/bin/tract SYMBOLIC)

nanobind_add_stub(tract_native_stub MODULE _native OUTPUT ${package}/_native.pyi PYTHON_PATH ${package}
                  DEPENDS tract_native)
add_custom_target(tract_python DEPENDS tract tract_native_stub)

if(SKBUILD)
  include(packaging/Wheel.cmake)
endif()
