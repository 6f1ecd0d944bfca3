// The ops that turn serialised Examples into tensors.
#include "tf/graph/ops/parsers.h"

#include <algorithm>
#include <tuple>

#include "core/graph/leaves.h"
#include "core/ops/array/rows.h"
#include "core/ops/array/sparse.h"
#include "core/ops/define.h"
#include "tf/graph/importer.h"
#include "tf/graph/ops/example.h"

namespace tract::tf {
namespace {

using Names = std::vector<std::string>;

bool has_open_length(const Dims& shape) { return !shape.empty() && !shape[0].is_known(); }

void parser_rules(const Parser& p, Solver& s, Ports in, Ports out) {
  s.equals(in[0].type, Type::String);
  if (in[0]->rank() > 1) s.equals(in[0].rank, 1);
  if (in.size() <= p.dense.size()) fail("it lacks the defaults of its dense features");
  const size_t count = p.sparse.size(), first_ragged = 3 * count + p.dense.size();
  for (size_t i = 0; i < count; ++i) {
    ops::sparse_rules(s, out, i, in[0].rank.get() + 1, count);
    s.equals(out[count + i].type, p.sparse[i]);
  }
  for (size_t i = 0; i < p.dense.size(); ++i) {
    const Port result = out[3 * count + i];
    for (const Port& port : {result, in[in.size() - p.dense.size() + i]}) s.equals(port.type, p.dense[i]);
    if (!in[0]->shape) continue;
    Dims shape = *in[0]->shape;
    shape.insert(shape.end(), p.shapes[i].begin(), p.shapes[i].end());
    s.equals(result.shape, shape);
  }
  for (size_t i = 0; i < p.ragged.size(); ++i) {
    ops::expect(s, out[first_ragged + i], p.ragged[i], {Dim()});
    // A single example is no batch, and TensorFlow gives it no splits.
    ops::expect(s, out[first_ragged + p.ragged.size() + i], p.splits[i], {in[0]->rank() == 0 ? 0 : in[0]->size() + 1});
  }
}

// One feature over a batch.
struct Column {
  Column(const std::vector<Example>& examples, const std::string& name, Type type) : name(name), type(type) {
    for (const Example& example : examples) {
      rows.push_back(example.feature(name, type));
      splits.push_back(splits.back() + std::max<int64_t>(rows.back().size(), 0));
    }
  }

  Tensor values() const {
    Tensor all(type, {splits.back()});
    for (size_t i = 0; i < rows.size(); ++i) {
      if (rows[i]) copy_elements(all, splits[i], rows[i], 0, rows[i].size());
    }
    return all;
  }

  Tensor dense(Shape batch, Dims dims, const Tensor& fallback) const {
    const bool is_open = has_open_length(dims);
    if (is_open) {
      const int64_t frame = std::max<int64_t>(volume(*to_ints(std::span(dims).subspan(1))), 1);
      int64_t longest = 0;
      for (const Tensor& row : rows) {
        if (row && row.size() % frame != 0)
          fail("the feature '{}' has {} values, not a multiple of {}", name, row.size(), frame);
        longest = std::max(longest, row.size() / frame);
      }
      dims[0] = longest;
    }
    const Shape own = *to_ints(dims);
    const int64_t width = volume(own);
    if (is_open ? fallback.size() != 1 : fallback.size() != 0 && fallback.size() != width) {
      fail("the default of the feature '{}' has {} values", name, fallback.size());
    }
    batch.insert(batch.end(), own.begin(), own.end());
    Tensor all(type, batch);
    if (is_open) ops::fill_from(all, fallback.reshaped({}));
    for (int64_t i = 0; i < std::ssize(rows); ++i) {
      if (!rows[i] && !is_open && fallback.size() == 0)
        fail("example {} lacks the feature '{}', which has no default", i, name);
      const Tensor& row = rows[i] || is_open ? rows[i] : fallback;
      if (is_open ? row.size() > width : row.size() != width)
        fail("the feature '{}' has {} values, and should have {}", name, row.size(), width);
      if (row) copy_elements(all, i * width, row, 0, row.size());
    }
    return all;
  }

  const std::string& name;
  Type type;
  Tensors rows;
  Ints splits = {0};
};

Names feature_names(const Parser& p, const Tensors& in) {
  Names names = p.names;
  for (size_t slot = 2; slot + p.dense.size() < in.size(); ++slot) {
    if (!in[slot] || in[slot].type() != Type::String) return {};
    for (const std::string& name : in[slot].values<std::string>()) names.push_back(name);
  }
  return names;
}

void parse(const Parser& p, const Tensors& in, Tensors& out) {
  const size_t first_default = in.size() - p.dense.size(), count = p.sparse.size();
  const Names names = feature_names(p, in);
  if (names.size() != p.feature_count()) fail("it has {} names for {} features", names.size(), p.feature_count());
  const auto serialised = in[0].values<std::string>();
  const std::vector<Example> examples(serialised.begin(), serialised.end());
  auto name = names.begin();
  for (size_t i = 0; i < count; ++i) {
    const Column column(examples, *name++, p.sparse[i]);
    out[count + i] = column.values();
    std::tie(out[i], out[2 * count + i]) = ops::sparse_layout(column.splits);
    if (in[0].rank() > 0) continue;
    out[i] = Tensor::from_ints(Type::I64, {column.splits[1], 1}, ops::count_up(column.splits[1]));
    out[2 * count + i] = ops::vector_of(Type::I64, {column.splits[1]});
  }
  size_t port = 3 * count;
  for (size_t i = 0; i < p.dense.size(); ++i) {
    out[port++] = Column(examples, *name++, p.dense[i]).dense(in[0].shape(), p.shapes[i], in[first_default + i]);
  }
  for (size_t i = 0; i < p.ragged.size(); ++i, ++port) {
    const Column column(examples, *name++, p.ragged[i]);
    out[port] = column.values();
    out[port + p.ragged.size()] = ops::vector_of(p.splits[i], in[0].rank() == 0 ? Ints{} : column.splits);
  }
}

Parser parser_of(const Attrs& a, const char* op) {
  Parser p = parser_with_attributes(a, "", "Tdense");
  p.op = op;
  p.names = a.texts("sparse_keys");
  for (const std::string& name : a.texts("dense_keys")) p.names.push_back(name);
  return p;
}

}  // namespace

Parser parser_with_attributes(const Attrs& a, const std::string& prefix, Attrs::Name dense_types) {
  Parser p{a.types(prefix + "sparse_types"), a.types(dense_types), a.types(prefix + "ragged_value_types"),
           a.types(prefix + "ragged_split_types")};
  for (const std::optional<Dims>& shape : a.shapes(prefix + "dense_shapes")) {
    if (!shape || !to_ints(std::span(*shape).subspan(has_open_length(*shape))))
      fail("the shape of a dense feature is unknown");
    p.shapes.push_back(*shape);
  }
  if (p.shapes.size() != p.dense.size() || p.splits.size() != p.ragged.size() ||
      !std::ranges::all_of(p.splits, is_integer)) {
    fail("its lists of types and shapes do not match");
  }
  return p;
}

Attributes Parser::attributes() const {
  const Parser& p = *this;
  Attributes attributes;
  for (const Dims& shape : p.shapes) attributes.emplace_back("shape", to_string(shape));
  for (const auto& [kind, types] :
       {std::pair{"sparse", &p.sparse}, {"dense", &p.dense}, {"ragged", &p.ragged}, {"splits", &p.splits}}) {
    for (const Type type : *types) attributes.emplace_back(kind, type);
  }
  for (const std::string& name : p.names) attributes.emplace_back("name", name);
  return attributes;
}

void ParseExample::rules(Solver& s, Ports in, Ports out) const { parser_rules(parser, s, in, out); }

void ParseExample::eval(const Tensors& in, Tensors& out) const { parse(parser, in, out); }

std::vector<OptionalInput> parsed_features(const ImportedGraph& model) {
  std::vector<OptionalInput> features;
  for (const ImportedNode& user : model.nodes) {
    if (!user.entry->op.starts_with("Parse") || user.outputs.empty()) continue;
    const Node& node = model.graph.node(user.outputs[0]);
    if (!node.as<ParseExample>()) continue;
    const Parser& p = node.as<ParseExample>()->parser;
    Tensors in;
    for (const Outlet input : node.inputs) in.push_back(model.graph.fact(input).value);
    const Names names = feature_names(p, in);
    const size_t sparse = p.sparse.size(), first_ragged = sparse + p.dense.size();
    for (size_t i = 0; i < names.size() && names.size() == p.feature_count(); ++i) {
      const size_t port = 2 * sparse + i;
      const std::vector<size_t> ports = i < sparse         ? std::vector{i, sparse + i, port}
                                        : i < first_ragged ? std::vector{port}
                                                           : std::vector{port, port + p.ragged.size()};
      for (const size_t each : ports) {
        const Outlet outlet = user.outputs[each];
        const Fact& fact = model.graph.fact(outlet);
        if (model.graph.uses(outlet) > 0 && !model.graph.node(outlet).as<Source>())
          features.push_back({tensor_name(user.entry->name, each), {fact.type, fact.shape}, names[i]});
      }
    }
  }
  return features;
}

void register_parsers(Registry& r) {
  for (const char* op : {"ParseExample", "ParseExampleV2", "ParseSingleExample"})
    r.add(op, Registry::kAnyInputs,
          [op](Import& node) { return node.add_as_is(make_op<ParseExample>(parser_of(node.attrs, op))); });
}

}  // namespace tract::tf
