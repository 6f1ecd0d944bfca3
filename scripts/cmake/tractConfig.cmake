include(CMakeFindDependencyMacro)

find_dependency(Threads)
find_dependency(fmt)
include(${CMAKE_CURRENT_LIST_DIR}/FindProtobufForTract.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/tractTargets.cmake)
