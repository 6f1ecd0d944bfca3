// Lookup tables. Each is a variable that holds an `ops::Table`, which the init op or the checkpoint fills.
#include "tf/graph/ops/tables.h"

#include "core/ops/array/rows.h"
#include "core/ops/state/assets.h"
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

bool is_dense_table(const pb::NodeDef* maker) { return maker && maker->op().starts_with("MutableDense"); }

Outlets fill(Import& node, const OpPtr& make) {
  if (is_dense_table(maker_of(node))) fail("tract fills the buckets of a dense table only from a checkpoint");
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

Outlets read_table_with(Import& node, const OpPtr& op) {
  Outlets operands = node.inputs;
  const Tensor table = settled_table(node);
  operands[0] = table ? node.constant(table) : read_resource(node, node.input(0), Type::Variant);
  return node.add_all(op, operands);
}

Importer changing(OpPtr (*make)()) {
  return [make](Import& node) {
    write_resource(node, node.input(0), read_table_with(node, make())[0]);
    return Outlets{};
  };
}

Outlets import_find(Import& node) {
  const pb::NodeDef* maker = maker_of(node);
  const bool has_scalar_entries = maker && !is_dense_table(maker) && maker->op().find("OfTensors") == std::string::npos;
  return read_table_with(node, make_op<ops::LookUp>(has_scalar_entries));
}

// The empty key and the deleted key.
Tensor reserved_keys_of(const Import& maker) {
  Tensors keys;
  for (const Outlet input : maker.inputs) {
    const Tensor& key = maker.fact(input).value;
    if (!key || key.size() == 0 || key.type() != maker.attrs.type("key_dtype"))
      fail("its empty key and its deleted key must be constants of its keys' type");
    keys.push_back(key.reshaped(key.rank() == 0 ? Shape{1} : Shape{1, key.size()}));
  }
  return ops::concatenated(keys);
}

// A dense table saves a scalar entry as a vector of one.
Tensor entries_of_shape(const Tensor& saved, Type type, Shape each) {
  each.insert(each.begin(), saved && saved.rank() > 0 ? saved.dim(0) : 0);
  if (saved && (saved.type() != type || saved.size() != volume(each)))
    fail("the checkpoint holds {} for it, in place of {}", Fact::like(saved).to_string(),
         Fact(type, to_dims(each)).to_string());
  return saved ? saved.reshaped(each) : Tensor(type, each);
}

}  // namespace

Tensor table_made_by(const Import& maker, const Tensor& keys, const Tensor& values) {
  const Attrs& a = maker.attrs;
  const Tensor reserved = is_dense_table(&maker.node) ? reserved_keys_of(maker) : Tensor();
  const std::optional<Shape> value_shape = to_ints(a.shape("value_shape").value_or(Dims{}));
  if (!value_shape) fail("the shape of its values is not known");
  const Tensor own_keys =
      entries_of_shape(keys, a.type("key_dtype"), reserved.rank() == 2 ? Shape{reserved.dim(1)} : Shape{});
  const Tensor own_values = entries_of_shape(values, a.type("value_dtype"), *value_shape);
  return reserved ? ops::Table::from_buckets(own_keys, own_values, reserved) : ops::Table::make(own_keys, own_values);
}

void register_tables(Registry& r) {
  const auto handle = [](Import& node) -> Outlets { return {resource_handle(node, {Type::Variant, Dims{}})}; };
  for (const char* op : {"HashTable", "HashTableV2", "MutableHashTableV2", "MutableHashTableOfTensorsV2"})
    r.add(op, 0, handle);
  r.add("MutableDenseHashTableV2", 2, handle);
  for (const char* op : {"InitializeTable", "InitializeTableV2", "LookupTableImportV2"}) {
    r.add(op, 3, [](Import& node) { return fill(node, ops::make_table()); });
  }
  for (const char* op : {"InitializeTableFromTextFile", "InitializeTableFromTextFileV2"}) {
    r.add(op, 2, import_text_file).limits = "the file is in the SavedModel's `assets` folder";
  }
  for (const char* op : {"LookupTableFind", "LookupTableFindV2"}) r.add(op, 3, import_find);
  for (const char* op : {"LookupTableSize", "LookupTableSizeV2"})
    r.add(op, 1, [](Import& node) { return read_table_with(node, make_op<ops::TableSize>()); });
  r.add("LookupTableInsertV2", 3, changing(ops::table_insert)).limits = "each insertion copies the table";
  r.add("LookupTableRemoveV2", 2, changing(ops::table_remove)).limits = "each removal copies the table";
  r.add("LookupTableExportV2", 1, [](Import& node) {
     return read_table_with(node, ops::table_entries(node.attrs.type("Tkeys"), node.attrs.type("Tvalues")));
   }).limits = "in the order of insertion; not of a dense table";
  r.add("ReadFile", 1, [](Import& node) {
     return node.add_as_is(ops::read_asset(node.scope.file.assets_folder));
   }).limits = "the file is in the SavedModel's `assets` folder";
}

}  // namespace tract::tf
