#include "core/inspect/assertions.h"

#include <algorithm>

#include "core/base/log.h"
#include "core/base/text.h"
#include "core/inspect/op_counts.h"
#include "core/model/likely_inputs.h"
#include "core/model/pulsing.h"
#include "core/model/stages.h"
#include "core/tensor/closeness.h"

namespace tract {
namespace {

class ShapeMatcher {
 public:
  explicit ShapeMatcher(const std::vector<std::string>& fixed) : fixed_(fixed) {}

  bool matches(const Dims& wanted, const Dims& got) {
    if (wanted.size() != got.size()) return false;
    for (size_t axis = 0; axis < got.size(); ++axis) bind(wanted[axis], got[axis]);
    for (size_t axis = 0; axis < got.size(); ++axis) {
      if (wanted[axis].is_known() && !same_size(bound(wanted[axis]), got[axis])) return false;
    }
    return true;
  }

 private:
  Dim bound(Dim dim) const {
    for (const auto& [symbol, size] : sizes_) dim = dim.substitute(symbol, size);
    return dim;
  }

  // Solves for the one free symbol of `wanted`, as if that were linear in it. `matches` checks the result.
  void bind(const Dim& wanted, const Dim& got) {
    const Dim open = bound(wanted);
    std::vector<std::string> free = open.symbols();
    std::erase_if(free, [&](const std::string& symbol) { return std::ranges::count(fixed_, symbol) > 0; });
    if (free.size() != 1 || !got.is_known()) return;
    const Dim start = open.substitute(free[0], 0), slope = open.substitute(free[0], 1) - start;
    if (slope.integer() != 0) sizes_.emplace(free[0], (got - start) / slope);
  }

  const std::vector<std::string>& fixed_;
  std::map<std::string, Dim> sizes_;
};

size_t named_output(const ModelFile& file, const std::vector<NamedOutlet>& outputs, const std::string& name) {
  const std::optional<TensorId> id = find_output(file, name);
  if (!id) throw UsageError("--assert-output-fact: " + file.describe_unknown_name(name));
  const auto found =
      std::ranges::find(outputs, id, [&](const NamedOutlet& named) { return find_output(file, named.name); });
  if (found == outputs.end()) {
    fail_with_hint<UsageError>(fmt::format("--assert-output-fact: '{}' is not an output", name),
                               "make it one with " + option_text("--output-node", name));
  }
  return found - outputs.begin();
}

bool has_values(const Fact& fact, const std::string& text) {
  if (!fact.value) return false;
  try {
    return compare_tensors(fact.value, parse_values(text, fact), {}).holds();
  } catch (const UsageError&) {
    return false;  // too many, or of another type
  }
}

}  // namespace

void Assertions::check_ops(const Listing& listing, const Format& format, Failures& failures) const {
  if (op_counts.empty() && allowed_ops.empty()) return;
  const std::vector<OpTotal> totals = tract::op_counts(listing);
  std::vector<std::string> ops;
  for (const OpTotal& total : totals) ops.push_back(total.op);
  for (const auto& [pattern, wanted] : op_counts) {
    int64_t count = 0;
    for (const OpTotal& total : totals) count += matches_glob(pattern, total.op) ? total.nodes : 0;
    const std::string others = count == 0 ? "; its ops are " + join(ops, ", ") : "";
    if (count != wanted) {
      failures.push_back(
          fmt::format("the graph has {} of {}, not {}{}", counted(count, "node"), pattern, wanted, others));
    } else if (count == 0 && !std::ranges::count(format.ops(), pattern, &SupportedOp::name) &&
               pattern.find('*') == std::string::npos) {
      log_warning(fmt::format("--assert-op-count: tract imports no op '{}', so check its spelling{}", pattern, others));
    }
  }
  std::map<std::string, std::string> strays;
  for_each_row(listing, [&](const Listing&, const Listing::Row& row) {
    const auto allows = [&](const std::string& pattern) { return matches_glob(pattern, row.op); };
    const bool is_leaf = row.role != Listing::Role::Operation && row.inputs.empty();
    if (!allowed_ops.empty() && !is_leaf && std::ranges::none_of(allowed_ops, allows)) strays.emplace(row.op, row.name);
  });
  for (const auto& [op, node] : strays)
    failures.push_back(fmt::format("'{}' is a {}, which is not among {}", node, op, join(allowed_ops, ",")));
}

void Assertions::check_ops(const Model& model, const RunOptions& run, Failures& failures) const {
  const Stage stage = run.stage.value_or(Stage::Optimize);
  if (op_counts.empty() && allowed_ops.empty()) return;
  if (stage <= Stage::Analyse) return check_ops(list_user_nodes(model), *model.file->format, failures);
  const kernels::IsaScope isa(run.isa);
  Graph graph = model.graph;
  if (run.pulse) {
    pulse_to_show(model, *run.pulse, stage, run.arithmetic(), graph);
  } else {
    advance(graph, stage, nullptr, run.arithmetic());
  }
  check_ops(list_core_nodes(graph), *model.file->format, failures);
}

void Assertions::check_outputs(const ModelFile& file, const Graph& graph, Failures& failures) const {
  Facts facts;
  for (const NamedOutlet& output : graph.outputs()) facts.push_back(graph.fact(output.outlet));
  check_facts(file, graph.outputs(), facts, input_symbols(graph), failures);
}

void Assertions::check_outputs(const ModelFile& file, const std::vector<NamedOutlet>& outputs, const Tensors& values,
                               Failures& failures) const {
  Facts facts;
  for (const Tensor& value : values) facts.push_back(Fact::constant(value));
  check_facts(file, outputs, facts, {}, failures);
}

void Assertions::check_facts(const ModelFile& file, const std::vector<NamedOutlet>& outputs, const Facts& facts,
                             const std::vector<std::string>& fixed, Failures& failures) const {
  std::vector<bool> is_named(outputs.size());
  for (const InputSpec& spec : output_facts) {
    if (!spec.name.empty()) is_named[named_output(file, outputs, spec.name)] = true;
  }
  ShapeMatcher matcher(fixed);
  size_t next = 0;
  for (const InputSpec& spec : output_facts) {
    while (spec.name.empty() && next < outputs.size() && is_named[next]) ++next;
    const size_t at = spec.name.empty() ? next++ : named_output(file, outputs, spec.name);
    if (at >= outputs.size()) {
      fail<UsageError>("--assert-output-fact {} has no output to describe: the model has {}", spec.text,
                       counted(int64_t(outputs.size()), "output"));
    }
    const Fact &wanted = spec.fact, &got = facts[at];
    if ((wanted.type && wanted.type != got.type) ||
        (wanted.shape && !(got.shape && matcher.matches(*wanted.shape, *got.shape)))) {
      const Fact shown(wanted.type ? wanted.type : got.type, wanted.shape);
      failures.push_back(
          fmt::format("the output '{}' is {}, not {}", outputs[at].name, got.to_string(), shown.to_string()));
    } else if (spec.values && !has_values(got, *spec.values)) {
      failures.push_back(fmt::format("the output '{}' is {}, not {}", outputs[at].name,
                                     got.value ? values_text(got.value, 8) : "known only after a run", *spec.values));
    }
  }
}

}  // namespace tract
