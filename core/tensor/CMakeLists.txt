pkg_check_modules(LIBZIP REQUIRED IMPORTED_TARGET GLOBAL libzip)

tract_library(tract_tensor tract_base)
target_link_libraries(tract_tensor PRIVATE PkgConfig::LIBZIP)
