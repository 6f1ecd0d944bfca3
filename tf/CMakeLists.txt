add_subdirectory(graph)

add_library(tract_formats STATIC formats.cpp)
target_link_libraries(tract_formats PUBLIC tract_tf)
set_property(GLOBAL APPEND PROPERTY TRACT_LIBRARIES tract_formats)

if(TRACT_TFLITE)
  add_subdirectory(lite)
  target_link_libraries(tract_formats PUBLIC tract_lite)
  target_compile_definitions(tract_formats PRIVATE TRACT_TFLITE)
endif()

if(TRACT_KERAS)
  add_subdirectory(keras)
  target_link_libraries(tract_formats PUBLIC tract_keras)
  target_compile_definitions(tract_formats PRIVATE TRACT_KERAS)
endif()
