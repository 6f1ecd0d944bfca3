#include "core/inspect/difference.h"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <map>
#include <set>

#include "core/base/text.h"
#include "core/graph/leaves.h"
#include "core/model/tensor_metadata.h"
#include "core/tensor/closeness.h"
#include "core/tensor/similarity.h"

namespace tract {
namespace {

using Texts = std::map<std::string, std::string>;
constexpr size_t kNone = SIZE_MAX;

// A row of a listing or of a body in it, with all that could differ.
struct Entry {
  std::string name, op;
  /// The entries that it reads, each with its port.
  std::vector<std::pair<size_t, std::string>> inputs;
  std::vector<std::string> facts;
  Texts attributes;
  /// Those that only state a default.
  std::set<std::string> routine;
  /// Those of its core ops, which show what the file's own attributes may not.
  std::vector<std::pair<std::string, Attributes>> steps;
  Tensors values;
  size_t partner = kNone;
};

Entry entry_of(const Listing& listing, const Listing::Row& row, const std::string& scope, size_t first) {
  Entry entry{scope + row.name, row.op};
  for (const Listing::Edge& edge : row.inputs) {
    const bool has_row = edge.row != Listing::kNoRow;
    const Outlets& ports = has_row ? listing.rows[edge.row].outputs : row.outputs;
    const auto port = size_t(std::ranges::find(ports, edge.outlet) - ports.begin());
    entry.inputs.emplace_back(has_row ? first + edge.row : kNone, !has_row ? edge.name
                                                                  : port % std::max<size_t>(ports.size(), 1) == 0
                                                                      ? ""
                                                                      : fmt::format(":{}", port));
  }
  for (size_t port = 0; port < row.results; ++port) {
    const Fact& fact = listing.fact(row.outputs[port]);
    entry.facts.push_back(Fact(fact.type, fact.shape).to_string());
  }
  for (const ShownAttribute& attribute : listing.attributes(row)) {
    entry.attributes[attribute.name] = attribute.value.text();
    if (attribute.is_routine) entry.routine.insert(attribute.name);
  }
  if (!row.control_inputs.empty()) entry.attributes["control inputs"] = join(row.control_inputs, ", ");
  const std::optional<TensorId> id = row.definition ? listing.file->nodes().find(row.name) : std::nullopt;
  if (const std::optional<RealScale> real = id ? listing.file->metadata(*id).real_scale : std::nullopt)
    entry.attributes["quantisation"] = fmt::format("scale {}, zero point {}", real->scale, real->zero_point);
  for (const NodeId node : row.nodes) {
    const Op& op = *listing.graph->node(node).op;
    if (!op_as<Const>(&op) && op.bodies().empty()) entry.steps.emplace_back(op.name(), op.attributes());
    for (const Tensor& value : op.bodies().empty() ? op.parameters() : Tensors()) {
      if (value.type() != Type::Variant) entry.values.push_back(value);
    }
  }
  return entry;
}

std::vector<Entry> entries_of(const Listing& top) {
  std::vector<Entry> entries;
  std::vector<std::pair<const Listing*, std::string>> listings = {{&top, ""}};
  for (size_t i = 0; i < listings.size(); ++i) {
    const auto [listing, scope] = listings[i];
    const size_t first = entries.size();
    for (const Listing::Row& row : listing->rows) {
      entries.push_back(entry_of(*listing, row, scope, first));
      for (const Listing& body : row.bodies) {
        listings.emplace_back(&body, fmt::format("{} ({}) ", entries.back().name, body.title));
        std::vector<std::string> results;
        for (const NamedOutlet& result : body.graph->outputs()) results.push_back(body.name_of(result.outlet));
        entries.back().attributes["results of " + body.title] = join(results, ", ");
      }
    }
  }
  return entries;
}

void add_changes(const Texts& before, const Texts& after, std::vector<Change>& changes) {
  for (const auto& [subject, text] : before) {
    const auto other = after.find(subject);
    if (other == after.end() || other->second != text)
      changes.push_back({subject, text, other == after.end() ? "" : other->second});
  }
  for (const auto& [subject, text] : after) {
    if (!before.contains(subject)) changes.push_back({subject, "", text});
  }
}

Change value_change(const Tensor& before, const Tensor& after) {
  const auto text = [](const Tensor& value) {
    const std::string elements = short_value(Fact::constant(value));
    return elements.empty() ? Fact::like(value).to_string() : elements;
  };
  Change change{"value", text(before), text(after)};
  if (change.before != change.after && (before.shape() != after.shape() || !short_value(Fact::constant(after)).empty()))
    return change;
  change.subject = "weights";
  const Closeness closeness = compare_tensors(after, before, {0, 0});
  if (!closeness.mismatch.empty()) return change;
  change.summary = fmt::format("{} of {} changed", closeness.elements_off, counted(closeness.elements, "element"));
  if (closeness.elements_off == 0) change.summary = "the same numbers, stored otherwise";
  if (closeness.elements_off > 0 && is_real(before.type()) && is_real(after.type())) {
    const Similarity similarity = Similarity::of(after, before);
    change.summary += fmt::format(", by up to {:.3g}; RMS change {:.3g}%, cosine {:.7g}", closeness.max_absolute_error,
                                  100 * similarity.relative_error(), similarity.cosine());
  }
  return change;
}

std::string steps_text(const Entry& entry) {
  std::vector<std::string> words;
  for (const auto& [op, attributes] : entry.steps) {
    words.push_back(op);
    for (const auto& [name, value] : attributes) words.push_back(name + "=" + value.text());
  }
  return join(words, " ");
}

class EntryMatcher {
 public:
  EntryMatcher(const Listing& before, const Listing& after) : before_(entries_of(before)), after_(entries_of(after)) {
    match_names();
    // Entries come after those that they read, so a whole chain of new names is found in one pass.
    std::multimap<std::string, size_t> unmatched;
    for (size_t i = 0; i < after_.size(); ++i) {
      if (after_[i].partner == kNone)
        unmatched.emplace(contents_of(after_[i]) + inputs_text(after_, after_[i], false), i);
    }
    for (size_t i = 0; i < before_.size(); ++i) {
      if (before_[i].partner != kNone) continue;
      const auto candidate = unmatched.find(contents_of(before_[i]) + inputs_text(before_, before_[i], true));
      if (candidate != unmatched.end()) join_up(i, unmatched.extract(candidate).mapped());
    }
  }

  void report(ModelDifference& difference) const {
    using Kind = NodeDifference::Kind;
    const auto first_fact = [](const Entry& entry) { return entry.facts.empty() ? "" : entry.facts[0]; };
    for (const Entry& old : before_) {
      NodeDifference node{Kind::Removed, old.name, old.op, first_fact(old)};
      if (old.partner != kNone) {
        const Entry& now = after_[old.partner];
        node.kind = old.name == now.name ? Kind::Changed : Kind::Renamed;
        node.new_name = now.name;
        node.changes = changes_of(old, now);
        node.only_follows =
            node.kind == Kind::Changed && node.changes.size() == 1 && old.facts != now.facts &&
            std::ranges::any_of(old.inputs, [&](const auto& input) { return is_reshaped(input.first); });
      }
      const bool is_same = node.kind == Kind::Changed && node.changes.empty();
      difference.unchanged += is_same;
      if (!is_same) difference.nodes.push_back(std::move(node));
    }
    for (const Entry& now : after_) {
      if (now.partner == kNone) difference.nodes.push_back({Kind::Added, now.name, now.op, first_fact(now)});
    }
  }

 private:
  void join_up(size_t old, size_t now) {
    before_[old].partner = now;
    after_[now].partner = old;
  }

  // After a pass, several nodes may have one name. They pair in their order.
  void match_names() {
    std::multimap<std::string_view, size_t> by_name;
    for (size_t i = 0; i < after_.size(); ++i) by_name.emplace(after_[i].name, i);
    for (size_t i = 0; i < before_.size(); ++i) {
      const auto namesake = by_name.lower_bound(before_[i].name);
      if (namesake != by_name.end() && namesake->first == before_[i].name)
        join_up(i, by_name.extract(namesake).mapped());
    }
  }

  // All but the name and the inputs, with a hash for each value.
  static std::string contents_of(const Entry& entry) {
    std::string text = entry.op + " " + join(entry.facts, " ") + " " + steps_text(entry);
    for (const Tensor& value : entry.values) {
      if (!is_plain(value.type())) continue;
      const std::string_view bytes(reinterpret_cast<const char*>(value.unaligned_data()), value.byte_size());
      text += fmt::format(" {}", std::hash<std::string_view>()(bytes));
    }
    return text + " ";
  }

  // With `by_new_names`, an old entry's inputs are called as the new model has them.
  std::string inputs_text(const std::vector<Entry>& entries, const Entry& entry, bool by_new_names) const {
    std::vector<std::string> names;
    for (const auto& [source, port] : entry.inputs) {
      const bool is_renamed = by_new_names && source != kNone && entries[source].partner != kNone;
      names.push_back(source == kNone ? port
                                      : (is_renamed ? after_[entries[source].partner] : entries[source]).name + port);
    }
    return join(names, ", ");
  }

  bool is_reshaped(size_t old) const {
    return old != kNone && before_[old].partner != kNone && before_[old].facts != after_[before_[old].partner].facts;
  }

  std::vector<Change> changes_of(const Entry& old, const Entry& now) const {
    std::vector<Change> changes;
    if (old.op != now.op) changes.push_back({"op", old.op, now.op});
    if (const std::string inputs = inputs_text(after_, now, false); inputs != inputs_text(before_, old, true))
      changes.push_back({"inputs", inputs_text(before_, old, false), inputs});
    add_changes(old.attributes, now.attributes, changes);
    // One writer spells out the defaults that another leaves out.
    std::erase_if(changes, [&](const Change& change) {
      return old.steps == now.steps &&
             ((old.routine.contains(change.subject) && !now.attributes.contains(change.subject)) ||
              (now.routine.contains(change.subject) && !old.attributes.contains(change.subject)));
    });
    if (old.values.size() != now.values.size() && old.op == now.op)
      changes.push_back({"constants", std::to_string(old.values.size()), std::to_string(now.values.size())});
    for (size_t i = 0; old.values.size() == now.values.size() && i < old.values.size(); ++i) {
      // A node's small constants restate its attributes or its inputs' shapes.
      const bool is_restated = !old.inputs.empty() && old.values[i].size() <= 1 && !changes.empty();
      if (old.values[i] != now.values[i] && !is_restated) changes.push_back(value_change(old.values[i], now.values[i]));
    }
    if (changes.empty() && old.facts == now.facts && old.steps != now.steps)
      changes.push_back({"meaning", steps_text(old), steps_text(now)});
    if (old.facts != now.facts) changes.push_back({"shape", join(old.facts, ", "), join(now.facts, ", ")});
    return changes;
  }

  std::vector<Entry> before_, after_;
};

Texts interface_of(const Inspection& inspection) {
  const Graph& graph = inspection.graph();
  const ModelFile& file = *inspection.model.file;
  Texts texts = {{"format", std::string(file.format->name())}};
  const auto describe = [&](const NamedOutlet& named) {
    const std::optional<TensorId> id = find_output(file, named.name);
    const std::string tensor = id ? file.nodes().name_of(*id) : named.name;
    const Fact& fact = graph.fact(named.outlet);
    return (tensor == named.name ? "" : tensor + " ") + Fact(fact.type, fact.shape).to_string();
  };
  for (const NamedOutlet& input : graph.inputs()) texts["input " + input.name] = describe(input);
  for (const NamedOutlet& output : graph.outputs()) texts["output " + output.name] = describe(output);
  for (const Signature& signature : file.signatures) {
    std::vector<std::string> inputs, outputs;
    for (const Signature::Entry& entry : signature.inputs) inputs.push_back(entry.key);
    for (const Signature::Entry& entry : signature.outputs) outputs.push_back(entry.key);
    texts["signature " + signature.name] = fmt::format("({}) to ({})", join(inputs, ", "), join(outputs, ", "));
  }
  for (const std::string& path : file.asset_files()) {
    const FileBytes asset = read_file(path);
    texts["asset " + std::filesystem::path(path).filename().string()] =
        fmt::format("{} bytes, hash {:08x}", asset.bytes.size(), uint32_t(std::hash<std::string_view>()(asset.bytes)));
  }
  return texts;
}

}  // namespace

ModelDifference difference_between(const Inspection& before, const Inspection& after) {
  ModelDifference difference;
  add_changes(interface_of(before), interface_of(after), difference.interface);
  EntryMatcher(before.listing, after.listing).report(difference);
  return difference;
}

}  // namespace tract
