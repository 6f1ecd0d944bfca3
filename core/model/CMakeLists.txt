tract_library(tract_model tract_pulse)
tract_unite(tract_model)
