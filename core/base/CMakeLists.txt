tract_library(tract_base fmt::fmt)

tract_find_library(UTF8PROC_CODE utf8proc)
target_link_libraries(tract_base PRIVATE ${UTF8PROC_CODE})
