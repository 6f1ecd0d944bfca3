#pragma once

#include <hdf5.h>

namespace tract::keras {

// clang-format off
#define TRACT_HDF5_SYMBOLS(X) \
  X(H5open) X(H5Eset_auto2) X(H5PLset_loading_state) X(H5Idec_ref) X(H5Iget_type) X(H5Fopen) X(H5Oopen) X(H5Literate) \
  X(H5Pcreate) X(H5Pset_fapl_core) X(H5Pset_file_image) X(H5Pset_file_image_callbacks) X(H5Pget_layout) \
  X(H5Pget_external_count) X(H5Pget_nfilters) X(H5Pget_filter2) \
  X(H5Aiterate2) X(H5Aopen) X(H5Aget_type) X(H5Aget_space) X(H5Aread) \
  X(H5Dget_type) X(H5Dget_space) X(H5Dget_create_plist) X(H5Dget_offset) X(H5Dget_storage_size) X(H5Dread) \
  X(H5Sget_simple_extent_dims) X(H5Sget_simple_extent_npoints) \
  X(H5Tget_class) X(H5Tget_size) X(H5Tget_sign) X(H5Tget_order) X(H5Tis_variable_str) X(H5Tcopy) X(H5Tset_order) \
  X(H5P_CLS_FILE_ACCESS_ID_g)
// clang-format on

/// The parts of libhdf5 that are used, under their own names.
struct Hdf5Library {
  /// Loads it for good.
  Hdf5Library();

#define TRACT_DECLARE(name) decltype(&::name) name = nullptr;  // NOLINT(bugprone-macro-parentheses)
  TRACT_HDF5_SYMBOLS(TRACT_DECLARE)
#undef TRACT_DECLARE
};

}  // namespace tract::keras
