include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# The library: one public target, tract::tract, over the static libraries of its layers.
get_property(layers GLOBAL PROPERTY TRACT_LIBRARIES)
target_include_directories(tract_library INTERFACE $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>
                                                   $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/tract>)
install(TARGETS tract_library tract_proto ${layers} EXPORT tractTargets ARCHIVE DESTINATION ${CMAKE_INSTALL_LIBDIR}/tract)
install(DIRECTORY core/api/tract tf/api/tract TYPE INCLUDE)
foreach(folder base kernels tensor media facts graph ops cpu passes runtime control pulse model data inspect check)
  install(DIRECTORY core/${folder} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/tract/core FILES_MATCHING PATTERN *.h
          REGEX "-inl\\.h$|/dispatch\\.h$" EXCLUDE) # those would need Highway
endforeach()
install(FILES tf/graph/attrs.h tf/graph/importer.h tf/graph/schema_fwd.h
        DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/tract/tf/graph)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/tract)
write_basic_package_version_file(tractConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(EXPORT tractTargets NAMESPACE tract:: DESTINATION ${package_folder})
install(FILES scripts/cmake/tractConfig.cmake scripts/cmake/FindProtobufForTract.cmake
              ${PROJECT_BINARY_DIR}/tractConfigVersion.cmake DESTINATION ${package_folder})

# The program, and what it generates from its own options.
install(TARGETS tract)
function(install_generated flag name destination)
  set(file ${PROJECT_BINARY_DIR}/generated/${name})
  install(CODE "execute_process(COMMAND \"$<TARGET_FILE:tract>\" generate ${flag} OUTPUT_FILE \"${file}\"
                                COMMAND_ERROR_IS_FATAL ANY)")
  install(FILES ${file} DESTINATION ${destination})
endfunction()
install_generated(--man tract.1 ${CMAKE_INSTALL_MANDIR}/man1)
install_generated(--bash tract ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install_generated(--zsh _tract ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions)
install_generated(--fish tract.fish ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)
install(FILES README.md CHANGELOG.md LICENSE TYPE DOC)
install(DIRECTORY docs TYPE DOC)

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_CONTACT "The tract contributors")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Inspects, optimises, runs, streams, benchmarks and checks TensorFlow models")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS graphviz)
# The program runs without these; linking the library takes them.
file(STRINGS scripts/packages.txt development_packages REGEX "^lib.*-dev$")
list(FILTER development_packages EXCLUDE REGEX "boost|cli11|flatbuffers|highwayhash|hwy|spdlog|xtensor")
list(JOIN development_packages ", " CPACK_DEBIAN_PACKAGE_RECOMMENDS)
include(CPack)
