tract_library(tract_facts tract_tensor)
tract_unite(tract_facts)
