#include "tf/keras/hdf5/library.h"

#include <dlfcn.h>

#include "core/base/error.h"

namespace tract::keras {

Hdf5Library::Hdf5Library() {
  const auto require = [](void* found) {
    if (found) return found;
    fail_with_hint(fmt::format("Keras files need the HDF5 library: {}", dlerror()),
                   "install the package that has " TRACT_HDF5_SONAME ", such as libhdf5-dev");
  };
  void* library = require(dlopen(TRACT_HDF5_SONAME, RTLD_LAZY | RTLD_LOCAL));
  // Some names are macros for a numbered version, so they are expanded before they are quoted.
#define TRACT_QUOTE(name) #name
#define TRACT_FIND(name) name = reinterpret_cast<decltype(name)>(require(dlsym(library, TRACT_QUOTE(name))));
  TRACT_HDF5_SYMBOLS(TRACT_FIND)
#undef TRACT_FIND
#undef TRACT_QUOTE
  H5open();
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  H5PLset_loading_state(0);
}

}  // namespace tract::keras
