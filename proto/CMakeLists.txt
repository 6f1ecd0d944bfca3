include(${PROJECT_SOURCE_DIR}/scripts/cmake/FindProtobufForTract.cmake)

file(GLOB schemas CONFIGURE_DEPENDS *.proto)
if(NOT TRACT_ONNX)
  list(FILTER schemas EXCLUDE REGEX "/onnx\\.proto$")
endif()
set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
foreach(schema ${schemas})
  cmake_path(GET schema STEM name)
  list(APPEND sources ${generated}/proto/${name}.pb.cc)
  add_custom_command(
    OUTPUT ${generated}/proto/${name}.pb.cc ${generated}/proto/${name}.pb.h
    COMMAND protobuf::protoc --cpp_out=${generated} -I ${PROJECT_SOURCE_DIR} ${schema}
    DEPENDS ${schema}
    VERBATIM)
endforeach()

add_library(tract_proto STATIC ${sources} in_place.cpp)
target_include_directories(tract_proto PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(tract_proto SYSTEM PUBLIC $<BUILD_INTERFACE:${generated}>)
if(Protobuf_CONFIG)
  target_link_libraries(tract_proto PUBLIC protobuf::libprotobuf)
else()
  tract_find_library(PROTOBUF protobuf)
  target_include_directories(tract_proto SYSTEM PUBLIC ${Protobuf_INCLUDE_DIRS})
  target_link_libraries(tract_proto PUBLIC ${PROTOBUF} Threads::Threads)
endif()
