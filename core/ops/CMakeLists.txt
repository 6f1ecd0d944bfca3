find_path(KISSFFT_HEADERS kissfft/kissfft.hh REQUIRED)

tract_library(tract_ops tract_graph tract_media)
target_include_directories(tract_ops SYSTEM PRIVATE ${KISSFFT_HEADERS})
