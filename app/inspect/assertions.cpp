#include "app/inspect/assertions.h"

#include <fnmatch.h>

#include <algorithm>

#include "app/inspect/inputs.h"
#include "app/inspect/listing_text.h"
#include "app/inspect/summary.h"
#include "app/stream/pulsing.h"
#include "core/base/text.h"
#include "core/tensor/closeness.h"
#include "tf/importer.h"

namespace tract::app {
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

size_t named_output(const tf::ModelFile& file, const std::vector<End>& ends, const std::string& name) {
  const std::optional<tf::TensorId> id = find_output(file, name);
  if (!id) throw UsageError("--assert-output-fact: " + file.describe_unknown_name(name));
  const auto found = std::ranges::find(ends, id, [&](const End& end) { return find_output(file, end.name); });
  if (found == ends.end()) {
    fail_with_hint<UsageError>(fmt::format("--assert-output-fact: '{}' is not an output", name),
                               "make it one with " + option_text("--output-node", name));
  }
  return found - ends.begin();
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

bool matches_glob(const std::string& pattern, const std::string& text) {
  return pattern == text || (text.find('\0') == std::string::npos && fnmatch(pattern.c_str(), text.c_str(), 0) == 0);
}

void Assertions::declare(Flags& flags) {
  const auto add = [&](const char* name, const char* values, const char* help, decltype(Flag::set) set) {
    flags.add_custom(name, values, help, std::move(set)).is_repeatable = true;
  };
  flags.group("Assertions");
  add("--assert-op-count", "OP N", "The graph at the chosen stage has N nodes of this op; * is a wildcard",
      [this](auto words) { counts_.emplace_back(words[0], parse_integer(words[1], 0)); });
  add("--assert-op-only", "A,B*", "It has no other ops, inputs and constants aside",
      [this](auto words) { std::ranges::copy(split(words[0], ','), std::back_inserter(allowed_)); });
  add("--assert-output-fact", "SPEC", "An output has this shape and type, written as for -i", [this](auto words) {
    if (facts_.emplace_back(parse_input_spec(words[0])).file)
      fail_with_hint<UsageError>("it takes no file", "check values with 'run --assert-output-bundle'");
  });
}

void Assertions::check_ops(const Listing& listing, Failures& failures) const {
  if (counts_.empty() && allowed_.empty()) return;
  const std::vector<OpTotal> totals = op_counts(listing);
  std::vector<std::string> ops;
  for (const OpTotal& total : totals) ops.push_back(total.op);
  for (const auto& [pattern, wanted] : counts_) {
    int64_t count = 0;
    for (const OpTotal& total : totals) count += matches_glob(pattern, total.op) ? total.nodes : 0;
    const std::string others = count == 0 ? "; its ops are " + join(ops, ", ") : "";
    if (count != wanted) {
      failures.push_back(
          fmt::format("the graph has {} of {}, not {}{}", counted(count, "node"), pattern, wanted, others));
    } else if (count == 0 && !tf::registry().find(pattern) && pattern.find('*') == std::string::npos) {
      log_warning(fmt::format("--assert-op-count: tract imports no op '{}', so check its spelling{}", pattern, others));
    }
  }
  std::map<std::string, std::string> strays;
  for_each_row(listing, [&](const Listing&, const Listing::Row& row) {
    const auto allows = [&](const std::string& pattern) { return matches_glob(pattern, row.op); };
    const bool is_leaf = row.role != Listing::Role::Operation && row.inputs.empty();
    if (!allowed_.empty() && !is_leaf && std::ranges::none_of(allowed_, allows)) strays.emplace(row.op, row.name);
  });
  for (const auto& [op, node] : strays)
    failures.push_back(fmt::format("'{}' is a {}, which is not among {}", node, op, join(allowed_, ",")));
}

void Assertions::check_ops(const tf::Model& model, const Options& options, Failures& failures) const {
  const Stage stage = options.stage.value_or(Stage::Optimize);
  if (counts_.empty() && allowed_.empty()) return;
  if (stage <= Stage::Analyse) return check_ops(list_user_nodes(model), failures);
  Graph graph = model.graph;
  if (options.pulse) {
    pulse_to_show(model.graph, options, stage, graph);
  } else {
    advance(graph, stage);
  }
  check_ops(list_core_nodes(graph), failures);
}

void Assertions::check_outputs(const tf::ModelFile& file, const Graph& graph, Failures& failures) const {
  Facts facts;
  for (const End& output : graph.outputs()) facts.push_back(graph.fact(output.outlet));
  check_facts(file, graph.outputs(), facts, input_symbols(graph), failures);
}

void Assertions::check_outputs(const tf::ModelFile& file, const std::vector<End>& ends, const Tensors& values,
                               Failures& failures) const {
  Facts facts;
  for (const Tensor& value : values) facts.push_back(Fact::constant(value));
  check_facts(file, ends, facts, {}, failures);
}

void Assertions::check_facts(const tf::ModelFile& file, const std::vector<End>& ends, const Facts& facts,
                             const std::vector<std::string>& fixed, Failures& failures) const {
  std::vector<bool> is_named(ends.size());
  for (const InputSpec& spec : facts_) {
    if (!spec.name.empty()) is_named[named_output(file, ends, spec.name)] = true;
  }
  ShapeMatcher matcher(fixed);
  size_t next = 0;
  for (const InputSpec& spec : facts_) {
    while (spec.name.empty() && next < ends.size() && is_named[next]) ++next;
    const size_t at = spec.name.empty() ? next++ : named_output(file, ends, spec.name);
    if (at >= ends.size()) {
      fail<UsageError>("--assert-output-fact {} has no output to describe: the model has {}", spec.text,
                       counted(int64_t(ends.size()), "output"));
    }
    const Fact &wanted = spec.fact, &got = facts[at];
    if ((wanted.type && wanted.type != got.type) ||
        (wanted.shape && !(got.shape && matcher.matches(*wanted.shape, *got.shape)))) {
      const Fact shown(wanted.type ? wanted.type : got.type, wanted.shape);
      failures.push_back(
          fmt::format("the output '{}' is {}, not {}", ends[at].name, got.to_string(), shown.to_string()));
    } else if (spec.values && !has_values(got, *spec.values)) {
      failures.push_back(fmt::format("the output '{}' is {}, not {}", ends[at].name,
                                     got.value ? values_text(got.value, 8) : "known only after a run", *spec.values));
    }
  }
}

}  // namespace tract::app
