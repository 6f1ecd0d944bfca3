add_subdirectory(graph)

add_library(tract_formats STATIC formats.cpp)
target_link_libraries(tract_formats PUBLIC tract_tf)
set_property(GLOBAL APPEND PROPERTY TRACT_LIBRARIES tract_formats)
