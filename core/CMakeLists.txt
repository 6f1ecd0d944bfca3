# Each folder is a library, and may use only those before it. scripts/lint.sh holds includes to the same order.
foreach(folder base kernels tensor media facts graph ops cpu/ops passes runtime control cpu/lowering pulse model data inspect check api)
  add_subdirectory(${folder})
endforeach()
