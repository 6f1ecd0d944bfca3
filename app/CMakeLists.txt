add_subdirectory(cli)
if(TRACT_PYTHON)
  add_subdirectory(python)
endif()
