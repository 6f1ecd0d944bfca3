tract_library(tract_inspect tract_data)
tract_unite(tract_inspect)

# For files of labels.
find_package(nlohmann_json REQUIRED)
target_link_libraries(tract_inspect PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
