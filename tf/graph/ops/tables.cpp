// Lookup tables. Each is a variable that holds an `ops::Table`, which the init op or the checkpoint fills.
#include "core/ops/state/table.h"
#include "core/ops/state/variable.h"
#include "proto/graph.pb.h"
#include "tf/graph/resources.h"
#include "tf/graph/scope.h"

namespace tract::tf {
namespace {

// The node that makes the table, if the handle is known here.
const pb::NodeDef* maker_of(const Import& node) {
  const ops::Variable* table = resource_behind(node, node.input(0));
  return table ? &node.scope.resources->maker(table->name) : nullptr;
}

// A table that is not mutable keeps its first contents, however often the graph fills it.
Tensor settled_table(const Import& node) {
  const pb::NodeDef* maker = maker_of(node);
  return maker && maker->op().starts_with("HashTable") ? resource_behind(node, node.input(0))->initial : Tensor();
}

Outlets fill(Import& node, const OpPtr& make) {
  if (!settled_table(node))
    write_resource(node, node.input(0), node.add(make, {node.inputs.begin() + 1, node.inputs.end()}));
  return {};
}

Outlets import_text_file(Import& node) {
  const pb::NodeDef* maker = maker_of(node);
  if (!maker) fail("its table is not known here");
  const Attrs table(*maker, node.scope.file.bytes), &a = node.attrs;
  const std::string delimiter = a.text("delimiter", "\t");
  if (delimiter.size() != 1) fail("its delimiter '{}' is not one byte", delimiter);
  return fill(node, ops::read_table(
                        node.scope.file.assets_folder,
                        {table.type("key_dtype"), table.type("value_dtype"), a.integer("key_index"),
                         a.integer("value_index"), delimiter[0], a.integer("vocab_size", -1), a.integer("offset", 0)}));
}

Importer reading(const OpPtr& op) {
  return [op](Import& node) {
    Outlets operands = node.inputs;
    const Tensor table = settled_table(node);
    operands[0] = table ? node.constant(table) : read_resource(node, node.input(0), Type::Variant);
    return node.add_all(op, operands);
  };
}

}  // namespace

void register_tables(Registry& r) {
  const auto handle = [](Import& node) -> Outlets { return {resource_handle(node, {Type::Variant, Dims{}})}; };
  for (const char* op : {"HashTable", "HashTableV2"}) r.add(op, 0, handle);
  r.add("MutableHashTableV2", 0, handle).limits = "filled by the checkpoint or by an import, not by insertions";
  for (const char* op : {"InitializeTable", "InitializeTableV2", "LookupTableImportV2"}) {
    r.add(op, 3, [](Import& node) { return fill(node, ops::make_table()); });
  }
  for (const char* op : {"InitializeTableFromTextFile", "InitializeTableFromTextFileV2"}) {
    r.add(op, 2, import_text_file).limits = "the file is in the SavedModel's `assets` folder";
  }
  for (const char* op : {"LookupTableFind", "LookupTableFindV2"})
    r.add(op, 3, reading(make_op<ops::LookUp>())).limits = "scalar values";
  for (const char* op : {"LookupTableSize", "LookupTableSizeV2"}) r.add(op, 1, reading(make_op<ops::TableSize>()));
}

}  // namespace tract::tf
