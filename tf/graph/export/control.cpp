// Branches and loops become TensorFlow's functional ops, whichever way they were spelt.
#include <algorithm>
#include <set>

#include "core/control/assertion.h"
#include "core/control/branch.h"
#include "core/control/list.h"
#include "core/control/list_ops.h"
#include "core/control/loop.h"
#include "core/control/scan.h"
#include "core/control/submodel.h"
#include "core/graph/bodies.h"
#include "core/graph/leaves.h"
#include "core/ops/build.h"
#include "tf/graph/export/exporter.h"

namespace tract::tf {
namespace {

using Shapes = std::vector<std::optional<Dims>>;

Wire write_dims(Writer& writer, const Dims& dims, Shape shape) {
  Graph graph;
  GraphBuilder builder(graph);
  graph.add_output({}, ops::dims_constant(builder, dims, std::move(shape)));
  return writer.write(graph, {})[0];
}

Wire as_type(Writer& writer, Wire wire, const Fact& fact, Type type) {
  return fact.type == type ? wire : writer.add("Cast", {wire}, {{"DstT", type}});
}

void collect_symbols(const Op& op, std::set<std::string>& symbols) {
  const auto add = [&](const Dims& dims) {
    for (const Dim& dim : dims) std::ranges::copy(dim.symbols(), std::inserter(symbols, symbols.end()));
  };
  for (const auto& body : nested_bodies(op)) {
    for (const NodeId id : body->order()) {
      const Node& node = body->node(id);
      if (const auto* constant = node.as<SymbolicConst>()) add(constant->elements);
      if (node.as<ops::Scan>() || node.as<ops::ListOp>()) {  // they are written with their items' shapes
        for (const Output& output : node.outputs) add(output.fact.shape.value_or(Dims{}));
      }
    }
  }
}

Tensors weights_in_bodies(const Op& op) {
  // A smaller constant takes about as much room as the arguments that would pass it.
  constexpr size_t kMinPassedBytes = 1024;
  Tensors weights;
  for (const auto& body : nested_bodies(op)) {
    for (const NodeId id : body->order()) {
      const auto* constant = body->node(id).as<Const>();
      if (!constant || !is_plain(constant->value.type()) || constant->value.byte_size() < kMinPassedBytes) continue;
      if (std::ranges::find(weights, constant->value) == weights.end()) weights.push_back(constant->value);
    }
  }
  return weights;
}

/// The arguments of an op's functions. The weights come after the op's own, so that the graph holds each once. A
/// function reads symbolic sizes off the shapes of its arguments, so for each that none of them shows, an empty tensor
/// of that length comes last.
class Arguments {
 public:
  Arguments(const ops::RegionOp& op, const Export& e)
      : wires(e.inputs.begin() + ptrdiff_t(op.layout.selectors), e.inputs.end()), weights_(weights_in_bodies(op)) {
    for (const Tensor& value : weights_) wires.push_back(e.writer.constant(value));
    std::set<std::string> symbols;
    collect_symbols(op, symbols);
    for (const std::string& symbol : symbols) {
      const auto shows = [&](const auto& body) {
        return std::ranges::any_of(body->inputs(), [&](const NamedOutlet& input) {
          return std::ranges::count(body->fact(input.outlet).shape.value_or(Dims{}), Dim::symbol(symbol)) > 0;
        });
      };
      if (std::ranges::all_of(op.bodies(), shows)) continue;
      const Dims shape = {Dim::symbol(symbol), 0};
      rulers_.add_input(symbol, {Type::F32, shape});
      wires.push_back(e.writer.add("Fill", {write_dims(e.writer, shape, {2}), e.writer.scalar(Type::F32, 0)}));
    }
  }

  /// `given` stands for `wires` inside a function.
  Wires write(Writer& inner, const Graph& body, const Wires& given) const {
    const auto rulers = given.end() - ptrdiff_t(rulers_.inputs().size());
    inner.write(rulers_, {rulers, given.end()});
    const auto weights = rulers - std::ssize(weights_);
    for (size_t i = 0; i < weights_.size(); ++i) inner.use_as_constant(weights_[i], weights[ptrdiff_t(i)]);
    return inner.write(body, {given.begin(), weights});
  }

  Wires wires;

 private:
  Tensors weights_;
  Graph rulers_;
};

// Ops of one kind with the same bodies have the same functions.
std::string function_key(const Op& op, size_t function) {
  std::string key = fmt::format("{} {}", op.name(), function);
  for (const auto& [name, value] : op.attributes()) key += " " + value.text();
  for (const auto& body : op.bodies()) key += fmt::format(" {}", static_cast<const void*>(body.get()));
  return key;
}

Shapes output_shapes(const Export& e) {
  Shapes shapes;
  for (const Output& output : e.node.outputs) shapes.push_back(output.fact.shape);
  return shapes;
}

Wires export_branch(const ops::Branch& op, const Export& e) {
  const Arguments arguments(op, e);
  std::vector<std::string> names;
  DataTypes results(op.output_count());
  bool is_stateful = false;
  for (const auto& body : op.bodies()) {
    const WrittenFunction function =
        e.writer.function(function_key(op, names.size()), e.writer.data_types(arguments.wires),
                          [&](Writer& inner, const Wires& in) { return arguments.write(inner, *body, in); });
    names.push_back(function.name);
    is_stateful |= function.is_stateful;
    for (size_t i = 0; i < results.size(); ++i) results[i] = std::max(results[i], function.results[i]);
  }
  AttrList attrs = {Attr::data_types("Tout", results), Attr::shapes("output_shapes", output_shapes(e))};
  if (op.kind == ops::Branch::Kind::If) {
    attrs.insert(attrs.end(), {Attr::function("then_branch", names[0]), Attr::function("else_branch", names[1])});
  } else {
    attrs.push_back(Attr::functions("branches", names));
  }
  Wires inputs = arguments.wires;
  inputs.insert(inputs.begin(), e.inputs[0]);
  return e.writer.add_all((is_stateful ? "" : "Stateless") + op.name(), inputs, std::move(attrs));
}

using Fill = FunctionRef<Wires(Writer&, const Wires&)>;

// `step` gives the values that change, which come first and have these shapes.
Wires write_while(Writer& writer, const Op& op, const Wires& inputs, Shapes shapes, Fill test, Fill step) {
  const size_t changing = shapes.size();
  const WrittenFunction condition = writer.function(function_key(op, 0), writer.data_types(inputs), test);
  const WrittenFunction body =
      writer.function(function_key(op, 1), writer.data_types(inputs), [&](Writer& inner, const Wires& in) {
        Wires next = step(inner, in);
        next.insert(next.end(), in.begin() + ptrdiff_t(changing), in.end());
        return next;
      });
  shapes.resize(inputs.size());
  Wires last = writer.add_all(condition.is_stateful || body.is_stateful ? "While" : "StatelessWhile", inputs,
                              {Attr::function("cond", condition.name), Attr::function("body", body.name),
                               Attr::shapes("output_shapes", shapes)});
  last.resize(changing);
  return last;
}

Wires export_while(const ops::While& op, const Export& e) {
  const Arguments arguments(op, e);
  return write_while(
      e.writer, op, arguments.wires, output_shapes(e),
      [&](Writer& inner, const Wires& in) { return arguments.write(inner, op.body(ops::While::kCondition), in); },
      [&](Writer& inner, const Wires& in) { return arguments.write(inner, op.body(ops::While::kBody), in); });
}

// Without the whole shape of its items, TensorFlow cannot stack an empty list.
std::optional<Wire> whole_shape(Writer& writer, const Fact& item) {
  if (!item.shape || !std::ranges::all_of(*item.shape, &Dim::is_known)) return std::nullopt;
  return write_dims(writer, *item.shape, {*item.rank()});
}

// A loop over (counter, a list per stacked output..., the arguments..., length).
Wires export_scan(const ops::Scan& op, const Export& e) {
  Writer& writer = e.writer;
  const size_t carried = op.layout.carried, lists = op.output_count() - carried;
  const Dim frames = e.fact(carried).dim(0);
  const Wire zero = writer.scalar(Type::I32, 0);
  const Wire length =
      frames.is_known()
          ? write_dims(writer, {frames}, {})
          : writer.add("GatherV2", {writer.add("Shape", {e.inputs[carried]}, {{"out_type", Type::I32}}), zero, zero});
  const auto type_of_list = [&](size_t i) {
    return Attr("element_dtype", e.output_fact(carried + i).type.value_or(Type::F32));
  };
  Wires inputs = {zero}, item_shapes;
  for (size_t i = 0; i < lists; ++i) {
    const std::optional<Wire> shape = whole_shape(writer, ops::frame_of(e.output_fact(carried + i)));
    item_shapes.push_back(shape ? *shape : writer.scalar(Type::I32, -1));
    inputs.push_back(writer.add("TensorListReserve", {item_shapes[i], length}, {type_of_list(i)}));
  }
  Shapes shapes(inputs.size(), Dims{});
  for (size_t i = 0; i < carried; ++i) shapes.push_back(e.output_fact(i).shape);
  const Arguments arguments(op, e);
  inputs.insert(inputs.end(), arguments.wires.begin(), arguments.wires.end());
  inputs.push_back(length);

  const auto test = [](Writer& inner, const Wires& in) { return inner.add_all("Less", {in[0], in.back()}); };
  const auto step = [&](Writer& inner, const Wires& in) {
    Wires given(in.begin() + 1 + ptrdiff_t(lists), in.end() - 1);
    for (size_t i = carried; i < carried + op.layout.scanned; ++i) {
      given[i] = inner.add("GatherV2", {given[i], in[0], inner.scalar(Type::I32, 0)});
    }
    const Wires results = arguments.write(inner, op.body(0), given);
    Wires next = {inner.add("AddV2", {in[0], inner.scalar(Type::I32, 1)})};
    for (size_t i = 0; i < lists; ++i)
      next.push_back(inner.add("TensorListSetItem", {in[1 + i], in[0], results[carried + i]}));
    next.insert(next.end(), results.begin(), results.begin() + ptrdiff_t(carried));
    return next;
  };
  const Wires last = write_while(writer, op, inputs, std::move(shapes), test, step);
  Wires outputs(last.begin() + 1 + ptrdiff_t(lists), last.end());
  for (size_t i = 0; i < lists; ++i) {
    outputs.push_back(writer.add("TensorListStack", {last[1 + i], item_shapes[i]}, {type_of_list(i)}));
  }
  return outputs;
}

Wires export_submodel(const ops::Submodel& op, const Export& e) {
  if (op.bodies().empty()) fail("its model is no graph, so it cannot be written");
  return e.writer.write(op.body(0), e.inputs);
}

// The same indices, by way of a gather that refuses any past the end of the list.
Wire indices_within(Writer& writer, Wire list, Wire indices) {
  const Wire zero = writer.scalar(Type::I32, 0), length = writer.add("TensorListLength", {list});
  return writer.add("GatherV2", {writer.add("Range", {zero, length, writer.scalar(Type::I32, 1)}), indices, zero});
}

Wires export_list_op(const ops::ListOp& op, const Export& e) {
  using enum ops::ListFn;
  Writer& writer = e.writer;
  const auto typed = [&](const char* name, Wires inputs) {
    AttrList attrs = {{"element_dtype", *op.type}};
    if (op.checks.length) attrs.push_back({"num_elements", *op.checks.length});
    return writer.add_all(name, std::move(inputs), attrs);
  };
  const auto reading = [&](const char* name, const Fact& item) {
    Wires inputs = e.inputs;
    const std::optional<Wire> shape = whole_shape(writer, item);
    inputs.back() = shape ? *shape : as_type(writer, inputs.back(), e.fact(inputs.size() - 1), Type::I32);
    return typed(name, std::move(inputs));
  };
  const auto item_shape = [&](size_t slot) {
    return slot < e.inputs.size() ? e.inputs[slot] : writer.scalar(Type::I32, -1);
  };
  switch (op.fn) {
    case Reserve: return typed("TensorListReserve", e.inputs);
    case Bounded: return typed("EmptyTensorList", e.inputs);
    case FromTensor: return writer.add_all("TensorListFromTensor", {e.inputs[0], item_shape(1)});
    case Split: return writer.add_all("TensorListSplit", {e.inputs[0], item_shape(2), e.inputs[1]});
    case Set:
      return e.emit("TensorListSetItem", op.grows ? AttrList{{"resize_if_index_out_of_bounds", true}} : AttrList{});
    case Scatter: {
      const Wire indices = op.checks.keeps_length ? indices_within(writer, e.inputs[0], e.inputs[2]) : e.inputs[2];
      return writer.add_all("TensorListScatterIntoExistingList", {e.inputs[0], e.inputs[1], indices});
    }
    case Push: return e.emit("TensorListPushBack");
    case Pop: return reading("TensorListPopBack", e.output_fact(1));
    case Resize: return e.emit("TensorListResize");
    case Length: return e.emit("TensorListLength");
    case Get: return reading("TensorListGetItem", e.output_fact());
    case Gather: return reading("TensorListGather", ops::frame_of(e.output_fact()));
    case Stack: return reading("TensorListStack", ops::frame_of(e.output_fact()));
    case Concat:
      return typed("TensorListConcatV2", {e.inputs[0], e.inputs[1],
                                          e.inputs.size() > 2 ? e.inputs[2] : writer.constant(Tensor(Type::I64, {0}))});
  }
  return {};
}

}  // namespace

void export_control(Exporters& r) {
  r.add<ops::Await>("Identity");  // as an effect, the outputs wait for it by a control edge
  r.add<ops::Assert>([](const ops::Assert& op, const Export& e) {
    return e.emit("Assert", {{"summarize", op.shown}});
  });
  r.add<ops::Branch>(export_branch);
  r.add<ops::While>(export_while);
  r.add<ops::Scan>(export_scan);
  r.add<ops::Submodel>(export_submodel);
  r.add<ops::ListOp>(export_list_op);
}

}  // namespace tract::tf
