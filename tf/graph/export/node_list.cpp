#include "tf/graph/export/node_list.h"

#include <algorithm>
#include <unordered_set>

#include "core/base/limits.h"
#include "proto/graph.pb.h"
#include "tf/graph/export/op_signature.h"

namespace tract::tf {
namespace {

using Argument = OpSignature::Argument;

const pb::AttrValue* find_attr(const AttrList& attrs, std::string_view key) {
  const auto found = std::ranges::find(attrs, key, &Attr::key);
  return found == attrs.end() ? nullptr : found->value.get();
}

void set_attr(AttrList& attrs, Attr attr) {
  std::erase_if(attrs, [&](const Attr& old) { return old.key == attr.key; });
  attrs.push_back(std::move(attr));
}

// By the attributes, which may be missing.
size_t length_of(const Argument& argument, const AttrList& attrs) {
  if (!argument.is_list()) return 1;
  const pb::AttrValue* value = find_attr(attrs, argument.is_mixed_list ? argument.type_attr : argument.count_attr);
  if (!value) return 0;
  return argument.is_mixed_list ? value->list().type_size() : std::clamp<int64_t>(value->i(), 0, kMaxPorts);
}

void describe_inputs(const OpSignature& signature, std::span<const DataType> types, AttrList& attrs) {
  const auto lists = size_t(std::ranges::count_if(signature.inputs, &Argument::is_list));
  const size_t singles = signature.inputs.size() - lists;
  if (types.size() < singles) return;
  const size_t listed = types.size() - singles;
  const auto shares_count = [&](const Argument& argument) {
    return size_t(std::ranges::count(signature.inputs, argument.count_attr, &Argument::count_attr)) == lists;
  };
  for (const Argument& argument : signature.inputs) {
    const bool takes_its_share = argument.is_list() && (argument.is_mixed_list ? lists == 1 : shares_count(argument));
    const size_t length = takes_its_share ? listed / lists : length_of(argument, attrs);
    if (length > types.size()) return;
    const DataTypes own(types.begin(), types.begin() + ptrdiff_t(length));
    types = types.subspan(length);
    if (!argument.count_attr.empty()) set_attr(attrs, {std::string(argument.count_attr), int64_t(length)});
    if (argument.is_mixed_list) {
      if (std::ranges::count(own, 0) == 0) set_attr(attrs, Attr::data_types(std::string(argument.type_attr), own));
    } else if (!argument.type_attr.empty() && !own.empty() && std::ranges::max(own) != 0) {
      set_attr(attrs, Attr::data_type(std::string(argument.type_attr), std::ranges::max(own)));
    }
  }
}

// For the types that only the file knows, since they follow from those of an unknown op.
void borrow_missing_types(std::string_view op, const OpSignature& signature, const pb::NodeDef& original,
                          AttrList& attrs) {
  for (const pb::AttrEntry& entry : original.attr()) {
    const auto is_type_of = [&](const std::vector<Argument>& arguments) {
      return std::ranges::count(arguments, entry.key(), &Argument::type_attr) > 0;
    };
    const bool is_wanted = is_type_of(signature.inputs) || (original.op() == op && is_type_of(signature.outputs));
    if (is_wanted && !find_attr(attrs, entry.key())) attrs.emplace_back(entry.key(), entry.value());
  }
}

DataTypes output_types(const OpSignature& signature, const AttrList& attrs) {
  DataTypes types;
  for (const Argument& argument : signature.outputs) {
    const pb::AttrValue* value = find_attr(attrs, argument.type_attr);
    for (size_t i = 0; i < length_of(argument, attrs); ++i) {
      types.push_back(argument.is_mixed_list ? value->list().type(int(i)) : value ? value->type() : argument.type);
    }
  }
  return types;
}

size_t hash_of(const Tensor& value) {
  const std::hash<std::string_view> hash;
  size_t sum = hash(to_string(value.shape())) + size_t(value.type());
  if (is_plain(value.type())) {
    return sum + hash({reinterpret_cast<const char*>(value.unaligned_data()), value.byte_size()});
  }
  for (const std::string& text : value.values<std::string>()) sum = 31 * sum + hash(text);
  return sum;
}

}  // namespace

uint32_t NodeList::add(std::string_view op, Wires inputs, AttrList attrs, const pb::NodeDef* original) {
  DataTypes results;
  if (const OpSignature* signature = find_signature(op)) {
    DataTypes types;
    for (const Wire input : inputs) types.push_back(type(input));
    if (original) borrow_missing_types(op, *signature, *original, attrs);
    describe_inputs(*signature, types, attrs);
    results = output_types(*signature, attrs);
  }
  entries.push_back({.op = std::string(op), .inputs = std::move(inputs), .attrs = std::move(attrs), .types = results});
  return uint32_t(entries.size() - 1);
}

uint32_t NodeList::constant(Tensor value) {
  if (value.type() == Type::Variant) fail("a list or a resource cannot be written as a constant");
  const size_t hash = hash_of(value);
  for (auto [equal, end] = constants_by_hash_.equal_range(hash); equal != end; ++equal) {
    if (entries[equal->second].value == value) return equal->second;
  }
  const uint32_t node = add("Const", {}, {{"dtype", value.type()}});
  entries[node].value = std::move(value);
  constants_by_hash_.emplace(hash, node);
  return node;
}

Wires NodeList::outputs(uint32_t node) const {
  Wires wires;
  for (uint32_t port = 0; port < entries[node].types.size(); ++port) wires.push_back({node, port});
  return wires;
}

void NodeList::need(uint32_t node) {
  for (std::vector<uint32_t> pending = {node}; !pending.empty();) {
    Entry& entry = entries[pending.back()];
    pending.pop_back();
    if (std::exchange(entry.is_needed, true)) continue;
    for (const Wire input : entry.inputs) pending.push_back(input.node);
    pending.insert(pending.end(), entry.after.begin(), entry.after.end());
  }
}

void NodeList::settle_names(FunctionRef<bool(const std::string&)> is_taken) {
  std::unordered_set<std::string> given;
  std::unordered_map<std::string, int> last_suffix;
  for (const Claim claim : {Claim::Interface, Claim::Pinned, Claim::Label, Claim::Helper}) {
    for (Entry& entry : entries) {
      if (!entry.is_needed || entry.claim != claim) continue;
      const std::string base = valid_node_name(entry.name.empty() ? entry.op : entry.name);
      const bool is_own = claim != Claim::Helper && base == entry.name;
      entry.name = base;
      while ((!(is_own && entry.name == base) && is_taken(entry.name)) || !given.insert(entry.name).second) {
        entry.name = fmt::format("{}_{}", base, ++last_suffix[base]);
      }
    }
  }
}

std::string NodeList::name_in_function(Wire wire) const {
  const Entry& entry = entries[wire.node];
  if (entry.op == kArgument) return entry.name;
  size_t index = wire.port;
  const OpSignature* signature = find_signature(entry.op);
  for (size_t i = 0; signature && i < signature->outputs.size(); ++i) {
    const size_t length = length_of(signature->outputs[i], entry.attrs);
    if (index < length) return fmt::format("{}:{}:{}", entry.name, signature->outputs[i].name, index);
    index -= length;
  }
  fail("the op {} cannot be written inside a function, since the names of its outputs are not known", entry.op);
}

std::string valid_node_name(std::string name) {
  const auto is_allowed = [](unsigned char c) {
    return std::isalnum(c) || std::string_view("_./->").find(char(c)) != std::string_view::npos;
  };
  std::ranges::replace_if(name, std::not_fn(is_allowed), '_');
  if (name.empty() || !(std::isalnum(name[0]) || name[0] == '.')) name.insert(0, "n");
  return name;
}

}  // namespace tract::tf
