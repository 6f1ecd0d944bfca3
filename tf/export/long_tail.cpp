// The rarer ops that importers also add on their own, so that there is no node to write back.
#include <array>

#include "core/ops/resize.h"
#include "core/ops/table.h"
#include "tf/export/exporter.h"

namespace tract::tf {

void export_long_tail(Exporters& r) {
  r.add<ops::Resize>([](const ops::Resize& op, const Export& e) {
    constexpr std::array kOps = {"ResizeNearestNeighbor", "ResizeBilinear", "ResizeBicubic", "ResizeArea"};
    AttrList attrs = {{"align_corners", op.grid == ops::ResizeGrid::Corners}};
    if (op.grid == ops::ResizeGrid::HalfPixel) attrs.emplace_back("half_pixel_centers", true);
    return e.emit(kOps[size_t(op.method)], attrs);
  });
  r.add<ops::LookUp>("LookupTableFindV2");
  r.add<ops::TableSize>("LookupTableSizeV2");
}

}  // namespace tract::tf
