tract_library(tract_base fmt::fmt)
