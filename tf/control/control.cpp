#include "tf/importer.h"

namespace tract::tf {

void register_control(Registry& r) {
  // The index of a graph inlines calls, so none arrives here.
  for (const char* op : {"PartitionedCall", "StatefulPartitionedCall"}) {
    r.add(op, Registry::kAnyInputs, [](Import&) -> Outlets { fail("it was not inlined"); });
  }
}

}  // namespace tract::tf
