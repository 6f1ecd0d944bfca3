// Tables that change or hold vectors, and the assets that a model may read.
#include "core/ops/state/table.h"
#include "test/support/catch.h"
#include "test/support/graph_text.h"
#include "test/support/program.h"
#include "test/support/tensors.h"

using namespace tract;
using namespace tract::test;

namespace {

const std::string kIdsToFloats = type_attribute("key_dtype", Type::I64) + type_attribute("value_dtype", Type::F32);
const std::string kPairs = attribute("value_shape", "shape { dim { size: 2 } }");

Tensor ids(Shape shape, const Ints& values) { return ints(std::move(shape), values, Type::I64); }

Outcome run_graph(const GraphText& graph, const std::string& flags) {
  const Scratch scratch;
  scratch.write("m.pbtxt", graph.text());
  return scratch.shell("tract m.pbtxt run " + flags);
}

}  // namespace

TEST_CASE("a mutable table takes insertions and removals in order") {
  const std::string op = GENERATE("MutableHashTableOfTensorsV2", "MutableDenseHashTableV2");
  const bool is_dense = op == "MutableDenseHashTableV2";
  GraphText graph;
  graph.input("x", "3", Type::I64)
      .constant("empty", ids({}, {-1}))
      .constant("deleted", ids({}, {-2}))
      .constant("keys", ids({3}, {5, 6, 5}))
      .constant("values", floats({3, 2}, {1, 2, 3, 4, 5, 6}))
      .constant("gone", ids({2}, {6, 9}))
      .constant("default", floats({2}, {8, 9}))
      .node("table", op, is_dense ? std::vector<std::string>{"empty", "deleted"} : std::vector<std::string>{},
            kIdsToFloats + kPairs)
      .node("insert", "LookupTableInsertV2", {"table", "keys", "values"})
      .node("before", "LookupTableFindV2", {"table", "x", "default", "^insert"})
      .node("remove", "LookupTableRemoveV2", {"table", "gone", "^before"})
      .node("size", "LookupTableSizeV2", {"table", "^remove"})
      .node("all", "LookupTableExportV2", {"table", "^remove"},
            type_attribute("Tkeys", Type::I64) + type_attribute("Tvalues", Type::F32));
  CHECK(run_graph(graph, "-i x:3,i64=6,5,7 --output-node before").out == "before f32[3,2]\n  3, 4, 5, 6, 8, 9\n");
  CHECK(run_graph(graph, "-i x:3,i64=6,5,7 --output-node size").out == "size i64[]\n  1\n");
  if (is_dense) {
    CHECK_THAT(run_graph(graph, "-i x:3,i64=-1 --output-node before").err, ContainsSubstring("empty key"));
  } else {
    CHECK(run_graph(graph, "-i x:3,i64=1 --output-node all:1").out == "all:1 f32[1,2]\n  5, 6\n");
  }
}

TEST_CASE("a table made from buckets leaves out the unused ones, and its keys may be vectors") {
  const Tensor buckets = ids({5, 2}, {0, 0, 1, 23, 0, 1, 12, 3, 0, 0}), reserved = ids({2, 2}, {0, 0, 0, 1});
  const Tensor table = ops::Table::from_buckets(buckets, floats({5}, {1, 2, 3, 4, 5}), reserved);
  CHECK(ops::Table::in(table)->values == floats({2}, {2, 4}));
  CHECK(ops::Table::in(table)->find(ids({3, 2}, {12, 3, 23, 1, 1, 23})) == Ints{1, -1, 0});
  CHECK_THROWS_WITH(ops::Table::in(table)->find(ids({3}, {1, 2, 3})), ContainsSubstring("keys are each i64[2]"));
}

TEST_CASE("an empty table is exported as a mutable one, since TensorFlow refuses an empty HashTable") {
  const Scratch scratch;
  scratch.write("m.pbtxt", GraphText()
                               .input("x", "1", Type::I64)
                               .constant("keys", ids({0}, {}))
                               .constant("values", floats({0}, {}))
                               .constant("default", floats({}, {8}))
                               .node("table", "HashTableV2", {}, kIdsToFloats)
                               .node("fill", "InitializeTableV2", {"table", "keys", "values"})
                               .node("y", "LookupTableFindV2", {"table", "x", "default"})
                               .text());
  REQUIRE(scratch.shell("tract m.pbtxt optimize -o out.pbtxt").exit_code == 0);
  CHECK_THAT(scratch.read("out.pbtxt"), ContainsSubstring("\"MutableHashTableV2\""));
  CHECK(scratch.shell("tract out.pbtxt run -i x:1,i64=3").out == "y f32[1]\n  8\n");
}

TEST_CASE("ReadFile reads the model's own assets and nothing else") {
  const Scratch scratch;
  REQUIRE(scratch.shell("mkdir -p model/assets/more").exit_code == 0);
  const GraphText graph = GraphText().input("name", "", Type::String).node("text", "ReadFile", {"name"});
  scratch.write("model/saved_model.pbtxt", "meta_graphs { graph_def { " + graph.text() + " } }");
  scratch.write("frozen.pbtxt", graph.text());
  scratch.write("model/assets/more/labels.txt", "cat");
  scratch.write("private.txt", "dog");
  const auto read = [&](const std::string& model, const std::string& name) {
    scratch.write("name", name);
    const Outcome outcome = scratch.shell("tract " + model + " run -i name:@name");
    return outcome.out + outcome.err;
  };
  CHECK_THAT(read("model", "more/labels.txt"), ContainsSubstring("\"cat\""));
  for (const std::string& name : {std::string("../../private.txt"), scratch.path("private.txt")})
    CHECK_THAT(read("model", name), ContainsSubstring("only a SavedModel's own assets"));
  CHECK_THAT(read("frozen.pbtxt", "private.txt"), ContainsSubstring("only a SavedModel's own assets"));
  CHECK_THAT(read("model", "more"), ContainsSubstring("is missing"));

  REQUIRE(scratch
              .shell("ln -s ../.. model/assets/up && cp -rs \"$PWD/model\" bazel && mkdir -p blobs hub/assets && "
                     "cp model/saved_model.pbtxt blobs/1 && cp model/assets/more/labels.txt blobs/2 && "
                     "ln -s ../blobs/1 hub/saved_model.pbtxt && ln -s ../../blobs/2 ../../private.txt hub/assets")
              .exit_code == 0);
  CHECK_THAT(read("bazel", "more/labels.txt"), ContainsSubstring("\"cat\""));
  CHECK_THAT(read("hub", "2"), ContainsSubstring("\"cat\""));
  for (const auto& [model, name] :
       {std::pair{"model", "up/private.txt"}, {"bazel", "up/private.txt"}, {"hub", "private.txt"}})
    CHECK_THAT(read(model, name), ContainsSubstring("is a link out of the model"));
}
