# The public headers, and the one part of the library that lies above the formats.
tract_library(tract_api tract_check tract_formats)
target_include_directories(tract_api PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>)
