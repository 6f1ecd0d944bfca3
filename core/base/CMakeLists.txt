tract_library(tract_base fmt::fmt)

tract_find_library(UTF8PROC_CODE utf8proc)
target_link_libraries(tract_base PRIVATE ${UTF8PROC_CODE})
# Header-only: loading spdlog's shared library would add to every start.
find_path(SPDLOG_HEADERS spdlog/logger.h REQUIRED)
target_include_directories(tract_base SYSTEM PRIVATE ${SPDLOG_HEADERS})
set_source_files_properties(log.cpp PROPERTIES COMPILE_DEFINITIONS SPDLOG_FMT_EXTERNAL)
tract_unite(tract_base)
