tract_library(tract_media tract_tensor tract_kernels)

find_path(PICTURE_HEADERS jpeglib.h REQUIRED)
target_include_directories(tract_media SYSTEM PRIVATE ${PICTURE_HEADERS})
foreach(library jpeg png gif z)
  tract_find_library(MEDIA_${library} ${library})
  target_link_libraries(tract_media PRIVATE ${MEDIA_${library}})
endforeach()
tract_unite(tract_media)
