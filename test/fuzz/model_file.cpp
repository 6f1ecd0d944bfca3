// The readers of GraphDefs, SavedModels and meta graphs, binary and text, up to restoring variables and filling tables.
#include "core/model/stages.h"
#include "core/runtime/runner.h"
#include "proto/saved_model.pb.h"
#include "test/fuzz/graph_mutator.h"
#include "tf/graph/graph_file.h"
#include "tract/format.h"
#include "tract/tract.h"

using namespace tract;

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size, unsigned seed) {
  tract::pb::SavedModel saved;
  tract::pb::MetaGraphDef meta;
  if (seed % 2 == 0 && saved.ParseFromArray(data, int(size)) && saved.meta_graphs_size() > 0) {
    test::GraphMutator(*saved.mutable_meta_graphs(0)->mutable_graph_def(), seed).mutate();
    return test::serialise(saved, data, max_size);
  }
  if (seed % 2 == 0 && meta.ParseFromArray(data, int(size)) && meta.graph_def().node_size() > 0) {
    test::GraphMutator(*meta.mutable_graph_def(), seed).mutate();
    return test::serialise(meta, data, max_size);
  }
  return LLVMFuzzerMutate(data, size, max_size);
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const auto bytes = std::make_shared<std::string>(data, data + size);
  const auto read_as = [&](const std::string& name) {
    return open_model_bytes({*bytes, bytes}, test::source_path("test/data/" + name), {.takes_any_signature = true});
  };
  // It stands in for a seed, and so has that one's checkpoint and assets.
  test::tolerate([&] {
    const auto file = read_as("tally/saved_model.pb");
    const bool is_meta_graph = file->kind.ends_with("MetaGraphDef");
    Model(is_meta_graph                                             ? read_as("sharded/model.ckpt-7.meta")
          : static_cast<const tf::GraphFile&>(*file).assets.empty() ? file
                                                                    : read_as("vocabulary/saved_model.pb"));
  });
  return 0;
}
