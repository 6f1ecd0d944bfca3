find_program(FLATC flatc REQUIRED)
find_path(FLATBUFFERS_INCLUDE_DIR flatbuffers/flexbuffers.h REQUIRED)

set(generated ${PROJECT_BINARY_DIR}/generated/proto)
set(schemas ${PROJECT_SOURCE_DIR}/proto/tflite.fbs ${PROJECT_SOURCE_DIR}/proto/tflite_metadata.fbs)
set(headers ${generated}/tflite_generated.h ${generated}/tflite_bfbs_generated.h
            ${generated}/tflite_metadata_generated.h)
add_custom_command(
  OUTPUT ${headers}
  COMMAND ${FLATC} --cpp --scoped-enums --binary --schema --bfbs-gen-embed -o ${generated} ${schemas}
  DEPENDS ${schemas}
  VERBATIM)
add_custom_target(tract_lite_schemas DEPENDS ${headers})
add_dependencies(tract_proto tract_lite_schemas)

tract_library(tract_lite tract_tf)
target_include_directories(tract_lite SYSTEM PRIVATE ${FLATBUFFERS_INCLUDE_DIR})
# Then the headers are all that is needed. The library would make a locale at start-up.
target_compile_definitions(tract_lite PRIVATE FLATBUFFERS_LOCALE_INDEPENDENT=0)
target_link_libraries(tract_lite PRIVATE tract_proto)
tract_embed(tract_lite live/run_litert.py kLiteRtScript)
tract_unite(tract_lite)
