find_path(KISSFFT_HEADERS kissfft/kissfft.hh REQUIRED)

tract_library(tract_ops tract_graph tract_media)
target_include_directories(tract_ops SYSTEM PRIVATE ${KISSFFT_HEADERS})

pkg_check_modules(RE2 REQUIRED re2)
tract_find_library(RE2_CODE re2)
target_include_directories(tract_ops SYSTEM PRIVATE ${RE2_INCLUDE_DIRS})
list(REMOVE_ITEM RE2_LINK_LIBRARIES ${pkgcfg_lib_RE2_re2})
target_link_libraries(tract_ops PRIVATE ${RE2_CODE} ${RE2_LINK_LIBRARIES}) # newer versions need Abseil

tract_find_library(FARMHASH_CODE farmhash)
tract_find_library(UTF8PROC_CODE utf8proc)
target_link_libraries(tract_ops PRIVATE ${FARMHASH_CODE} ${UTF8PROC_CODE})
# Headers only.
find_path(HIGHWAYHASH_HEADERS highwayhash/sip_hash.h REQUIRED)
find_path(BOOST_MATH_HEADERS boost/math/special_functions/erf.hpp REQUIRED)
find_path(EIGEN_HEADERS Eigen/Core PATH_SUFFIXES eigen3 REQUIRED)
target_include_directories(tract_ops SYSTEM PRIVATE ${HIGHWAYHASH_HEADERS} ${BOOST_MATH_HEADERS} ${EIGEN_HEADERS})

tract_unite(tract_ops)
tract_precompile(tract_ops)
# Eigen takes longer to compile than any folder, and a third less at this level.
set_source_files_properties(math/decompositions.cpp PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O1>
                            SKIP_PRECOMPILE_HEADERS ON)
# A product that is rounded to a quantised value must not become part of an FMA.
set_source_files_properties(quant/fixed_point.cpp quant/integer_binary.cpp quant/integer_means.cpp
                            PROPERTIES COMPILE_OPTIONS -ffp-contract=off SKIP_PRECOMPILE_HEADERS ON)
