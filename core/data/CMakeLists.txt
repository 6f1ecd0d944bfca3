tract_library(tract_data tract_model)
tract_unite(tract_data)

find_package(nlohmann_json REQUIRED)
tract_find_library(CSV_CODE csv)
target_link_libraries(tract_data PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json> ${CSV_CODE})
