#include "tf/graph/export/exporter.h"

namespace tract::tf {

// Each is defined in the file of its name.
void export_arrays(Exporters& exporters);
void export_control(Exporters& exporters);
void export_long_tail(Exporters& exporters);
void export_elementwise(Exporters& exporters);
void export_parsers(Exporters& exporters);
void export_windows(Exporters& exporters);

Exporters& exporters() {
  static Exporters all = [] {
    Exporters exporters;
    export_arrays(exporters);
    export_control(exporters);
    export_long_tail(exporters);
    export_elementwise(exporters);
    export_parsers(exporters);
    export_windows(exporters);
    return exporters;
  }();
  return all;
}

}  // namespace tract::tf
