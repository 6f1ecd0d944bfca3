# Newer Protobuf releases need their own package file, and Debian 12's has none.
find_package(Protobuf CONFIG QUIET)
if(NOT Protobuf_FOUND)
  # Loading the shared library would take longer than running a small model.
  set(Protobuf_USE_STATIC_LIBS ON)
  find_package(Protobuf REQUIRED)
endif()
