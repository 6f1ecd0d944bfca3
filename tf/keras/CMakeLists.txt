pkg_check_modules(HDF5 REQUIRED hdf5)
pkg_check_modules(LIBZIP REQUIRED libzip)
find_package(nlohmann_json REQUIRED)
tract_find_library(ISAL_LIBRARY isal)

# libhdf5 brings some 30 libraries along, so it is not linked. It is opened by its soname when a file needs it.
list(GET HDF5_LINK_LIBRARIES 0 hdf5_library)
file(REAL_PATH ${hdf5_library} hdf5_library)
cmake_path(GET hdf5_library FILENAME hdf5_soname)
string(REGEX REPLACE "(\\.so\\.[0-9]+).*" "\\1" hdf5_soname ${hdf5_soname})

tract_library(tract_keras tract_tf)
target_compile_definitions(tract_keras PRIVATE TRACT_HDF5_SONAME="${hdf5_soname}")
target_include_directories(tract_keras SYSTEM PRIVATE ${HDF5_INCLUDE_DIRS} ${LIBZIP_INCLUDE_DIRS})
target_link_libraries(tract_keras PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json> ${LIBZIP_LINK_LIBRARIES}
                                          ${ISAL_LIBRARY} ${CMAKE_DL_LIBS})
tract_embed(tract_keras live/run_keras.py kKerasScript)
tract_unite(tract_keras)
