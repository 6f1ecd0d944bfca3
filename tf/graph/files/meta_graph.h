#pragma once

#include "tf/graph/graph_file.h"

namespace tract::pb {
class MetaGraphDef;
class SavedModel;
}  // namespace tract::pb

namespace tract::tf {

/// By its tags. With none given: the only one, or the one that serves.
pb::MetaGraphDef& choose_meta_graph(pb::SavedModel& saved, const std::optional<std::string>& tags);

/// Fills in the tags, the restore and init nodes and the assets of a file that has its index.
void read_meta_graph(const pb::MetaGraphDef& meta, GraphFile& file);

}  // namespace tract::tf
