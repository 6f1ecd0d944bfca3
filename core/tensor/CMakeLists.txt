pkg_check_modules(LIBZIP REQUIRED libzip)

tract_library(tract_tensor tract_base tract_kernels)
target_include_directories(tract_tensor SYSTEM PRIVATE ${LIBZIP_INCLUDE_DIRS})
target_link_libraries(tract_tensor PRIVATE ${LIBZIP_LINK_LIBRARIES})

find_path(XTENSOR_HEADERS xtensor/xadapt.hpp REQUIRED)
target_include_directories(tract_tensor SYSTEM PUBLIC $<BUILD_INTERFACE:${XTENSOR_HEADERS}>)
tract_unite(tract_tensor)
