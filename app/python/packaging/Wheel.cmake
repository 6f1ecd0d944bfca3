# What goes into a wheel. backend.py then adds the shared libraries that these files need.
install(FILES ${python_files} ${package}/_native.pyi DESTINATION tract_cpp COMPONENT python)
install(TARGETS tract_native DESTINATION tract_cpp COMPONENT python)
install(TARGETS tract DESTINATION tract_cpp/bin COMPONENT python)
install(PROGRAMS packaging/launcher.py RENAME tract DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT python)
