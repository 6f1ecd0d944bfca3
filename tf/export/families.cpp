#include "tf/export/exporter.h"

namespace tract::tf {

// Each is defined in the file of its name.

Exporters& exporters() {
  static Exporters all = [] {
    Exporters exporters;
    return exporters;
  }();
  return all;
}

}  // namespace tract::tf
