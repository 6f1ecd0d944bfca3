// The ops that turn serialised SequenceExamples into tensors. All are imported as the latest, whose keys are inputs.
#include <algorithm>
#include <array>
#include <tuple>

#include "core/ops/array/rows.h"
#include "core/ops/array/sparse.h"
#include "core/ops/define.h"
#include "tf/graph/importer.h"
#include "tf/graph/ops/example.h"
#include "tf/graph/ops/parsers.h"

namespace tract::tf {
namespace {

constexpr size_t kContextKeys = 2, kListKeys = 5, kMayBeMissing = 8, kContextDefaults = 9;

// One feature list over a batch.
class ListColumn {
 public:
  ListColumn(const std::vector<FeatureLists>& examples, const std::string& name, Type type, bool may_be_missing)
      : name_(name), type_(type) {
    for (const FeatureLists& example : examples) {
      const std::optional<Tensors> steps = example.steps(name, type);
      if (!steps && !may_be_missing) fail("example {} lacks the feature list '{}'", lengths.size(), name);
      if (steps) steps_.insert(steps_.end(), steps->begin(), steps->end());
      lengths.push_back(steps ? std::ssize(*steps) : 0);
      longest_ = std::max(longest_, lengths.back());
      outer_splits.push_back(std::ssize(steps_));
    }
    for (const Tensor& step : steps_) inner_splits.push_back(inner_splits.back() + step.size());
  }

  Tensor values() const { return steps_.empty() ? Tensor(type_, {0}) : ops::concatenated(steps_); }

  /// The indices and the shape.
  std::pair<Tensor, Tensor> sparse_layout(Shape batch) const {
    Ints indices;
    int64_t widest = 0;
    for_each_step([&](int64_t example, int64_t step, const Tensor& values) {
      widest = std::max(widest, values.size());
      for (int64_t i = 0; i < values.size(); ++i) {
        if (!batch.empty()) indices.push_back(example);
        indices.insert(indices.end(), {step, i});
      }
    });
    batch.insert(batch.end(), {longest_, widest});
    return {Tensor::of({inner_splits.back(), std::ssize(batch)}, indices), ops::vector_of(Type::I64, batch)};
  }

  Tensor dense(Shape batch, const Shape& each) const {
    batch.push_back(longest_);
    batch.insert(batch.end(), each.begin(), each.end());
    Tensor all = Tensor::zeros(type_, batch);
    const int64_t width = volume(each);
    for_each_step([&](int64_t example, int64_t step, const Tensor& values) {
      if (values.size() != width)
        fail("step {} of the feature list '{}' has {} values, and should have {}", step, name_, values.size(), width);
      copy_elements(all, (example * longest_ + step) * width, values, 0, width);
    });
    return all;
  }

  Ints lengths, outer_splits = {0}, inner_splits = {0};

 private:
  template <class Visit>
  void for_each_step(Visit visit) const {
    for (int64_t example = 0; example < std::ssize(lengths); ++example) {
      for (int64_t step = 0; step < lengths[example]; ++step)
        visit(example, step, steps_[outer_splits[example] + step]);
    }
  }

  const std::string& name_;
  Type type_;
  Tensors steps_;
  int64_t longest_ = 0;
};

void parse_lists(const Parser& p, const Tensors& in, std::span<Tensor> out) {
  const auto serialised = in[0].values<std::string>();
  const std::vector<FeatureLists> examples(serialised.begin(), serialised.end());
  const auto key = [&](size_t kind, size_t i) -> const std::string& {
    return in[kListKeys + kind].values<std::string>()[i];
  };
  const Shape& batch = in[0].shape();
  for (size_t i = 0, count = p.sparse.size(); i < count; ++i) {
    const ListColumn column(examples, key(0, i), p.sparse[i], true);
    std::tie(out[i], out[2 * count + i]) = column.sparse_layout(batch);
    out[count + i] = column.values();
  }
  out = out.subspan(3 * p.sparse.size());
  for (size_t i = 0, count = p.dense.size(); i < count; ++i) {
    const ListColumn column(examples, key(1, i), p.dense[i], in[kMayBeMissing].values<bool>()[i]);
    out[i] = column.dense(batch, *to_ints(p.shapes[i]));
    out[count + i] = Tensor::of(batch, column.lengths);
  }
  out = out.subspan(2 * p.dense.size());
  for (size_t i = 0, count = p.ragged.size(); i < count; ++i) {
    const ListColumn column(examples, key(2, i), p.ragged[i], true);
    out[i] = column.values();
    out[count + i] = ops::vector_of(p.splits[i], batch.empty() ? Ints{} : column.outer_splits);
    out[2 * count + i] = ops::vector_of(p.splits[i], column.inner_splits);
  }
}

void feature_list_rules(const Parser& p, Solver& s, const Port& serialised, Ports out, size_t port) {
  for (size_t i = 0, count = p.sparse.size(); i < count; ++i) {
    ops::sparse_rules(s, out, port + i, serialised.rank.get() + 2, count);
    s.equals(out[port + count + i].type, p.sparse[i]);
  }
  port += 3 * p.sparse.size();
  for (size_t i = 0, count = p.dense.size(); i < count; ++i) {
    s.equals(out[port + i].type, p.dense[i]);
    s.equals(out[port + count + i], Fact(Type::I64, serialised->shape));
    if (!serialised->shape) continue;
    Dims shape = *serialised->shape;
    shape.emplace_back();
    shape.insert(shape.end(), p.shapes[i].begin(), p.shapes[i].end());
    s.equals(out[port + i].shape, shape);
  }
  port += 2 * p.dense.size();
  for (size_t i = 0, count = p.ragged.size(); i < count; ++i) {
    ops::expect(s, out[port + i], p.ragged[i], {Dim()});
    ops::expect(s, out[port + count + i], p.splits[i], {serialised->rank() == 0 ? 0 : serialised->dim(0) + 1});
    ops::expect(s, out[port + 2 * count + i], p.splits[i], {Dim()});
  }
}

OpPtr sequence_parser(const Attrs& a) {
  Parser context = parser_with_attributes(a, "context_", "Tcontext_dense");
  Parser lists = parser_with_attributes(a, "feature_list_", "feature_list_dense_types");
  for (const Parser* p : {&context, &lists}) {
    if (!std::ranges::all_of(p->shapes, [](const Dims& shape) { return to_ints(shape).has_value(); }))
      fail("the shape of a dense feature is unknown");
  }
  return make_op<ParseSequenceExample>(std::move(context), std::move(lists));
}

using Keys = std::vector<std::string>;

// `keys` are those of the context's sparse and dense features, and then of the lists'.
Outlets add_with_keys(Import& node, const std::array<Keys, 4>& keys, const Keys& optional, const Outlets& defaults) {
  const auto texts = [&](const Keys& all) { return node.constant(Tensor::of({std::ssize(all)}, all)); };
  std::vector<bool> may_be_missing;
  for (const std::string& key : keys[3]) may_be_missing.push_back(std::ranges::count(optional, key) > 0);
  const Outlet none = texts({});
  Outlets inputs = {node.input(0),  none, texts(keys[0]),
                    texts(keys[1]), none, texts(keys[2]),
                    texts(keys[3]), none, node.constant(Tensor::of({std::ssize(may_be_missing)}, may_be_missing))};
  inputs.insert(inputs.end(), defaults.begin(), defaults.end());
  return node.add_all(sequence_parser(node.attrs), std::move(inputs));
}

Outlets import_with_key_attributes(Import& node) {
  const Attrs& a = node.attrs;
  if (node.inputs.size() < 2) fail("it needs examples and their names");
  return add_with_keys(node,
                       {a.texts("context_sparse_keys"), a.texts("context_dense_keys"),
                        a.texts("feature_list_sparse_keys"), a.texts("feature_list_dense_keys")},
                       a.texts("feature_list_dense_missing_assumed_empty"),
                       {node.inputs.begin() + 2, node.inputs.end()});
}

// (serialised, the optional lists, an input for each key..., defaults..., a name for messages). It gives no lengths.
Outlets import_single_sequence(Import& node) {
  size_t slot = 1;
  const auto take = [&](size_t count) {
    Keys keys;
    for (; count > 0; --count) {
      const Tensor& value = node.fact(node.input(slot++)).value;
      if (!value || value.type() != Type::String) fail("its keys must be constant strings");
      for (const std::string& key : value.values<std::string>()) keys.push_back(key);
    }
    return keys;
  };
  const auto take_for = [&](Attrs::Name types) { return take(node.attrs.types(types).size()); };
  const Keys optional = take(1);
  const std::array keys = {take_for("context_sparse_types"), take_for("Tcontext_dense"),
                           take_for("feature_list_sparse_types"), take_for("feature_list_dense_types")};
  Outlets defaults;
  while (slot + 1 < node.inputs.size()) defaults.push_back(node.input(slot++));
  Outlets outputs = add_with_keys(node, keys, optional, defaults);
  outputs.resize(outputs.size() - node.attrs.types("feature_list_dense_types").size());
  return outputs;
}

}  // namespace

Attributes ParseSequenceExample::attributes() const {
  Attributes of_lists = lists.attributes();
  for (Attribute& attribute : of_lists) attribute.name.insert(0, "list_");
  return joined(context.attributes(), of_lists);
}

size_t ParseSequenceExample::output_count() const {
  return context.output_count() + lists.output_count() + lists.dense.size() + lists.ragged.size();
}

void ParseSequenceExample::rules(Solver& s, Ports in, Ports out) const {
  if (in.size() != kContextDefaults + context.parser.dense.size()) fail("it lacks the defaults of its dense features");
  size_t slot = kContextKeys;
  for (const Parser* p : {&context.parser, &lists}) {
    for (const auto* types : {&p->sparse, &p->dense, &p->ragged})
      ops::expect(s, in[slot++], Type::String, {std::ssize(*types)});
  }
  ops::expect(s, in[kMayBeMissing], Type::Bool, {std::ssize(lists.dense)});
  context.rules(s, in, out);
  feature_list_rules(lists, s, in[0], out, context.output_count());
}

void ParseSequenceExample::eval(const Tensors& in, Tensors& out) const {
  Tensors context_inputs = in;
  context_inputs.erase(context_inputs.begin() + kListKeys, context_inputs.begin() + kContextDefaults);
  context.eval(context_inputs, out);
  parse_lists(lists, in, std::span(out).subspan(context.output_count()));
}

void register_sequence_parsers(Registry& r) {
  r.add("ParseSequenceExample", Registry::kAnyInputs, import_with_key_attributes);
  r.add("ParseSequenceExampleV2", Registry::kAnyInputs,
        [](Import& node) { return node.add_as_is(sequence_parser(node.attrs)); });
  r.add("ParseSingleSequenceExample", Registry::kAnyInputs, import_single_sequence);
}

}  // namespace tract::tf
