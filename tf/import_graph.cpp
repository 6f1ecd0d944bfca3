#include "tf/import_graph.h"

#include <algorithm>
#include <set>

#include "core/base/text.h"
#include "core/graph/leaves.h"
#include "tf/control/function_library.h"
#include "tf/control/output_names.h"
#include "tf/importer.h"

namespace tract::tf {
namespace {

class GraphImporter {
 public:
  GraphImporter(const GraphIndex& index, Scope& scope) : index_(index), scope_(scope), place_(index.size(), kAbsent) {}

  ImportedGraph run(const std::vector<Feed>& feeds, const std::vector<Fetch>& fetches) && {
    for (const Feed& feed : feeds) {
      const Outlet source = result_.graph.add_input(feed.name, feed.fact);
      result_.graph.add_label(source, index_.name_of(feed.id));
      fed_.emplace(feed.id, source);
    }
    for (const Fetch& fetch : fetches)
      highest_fetched_[fetch.id.node] = std::max(highest_fetched_[fetch.id.node], fetch.id.port);
    const std::vector<bool> needed = needed_nodes(index_, feeds, fetches);
    for (const uint32_t id : index_.order()) {
      const auto source = fed_.find({id, 0});
      if (needed[id]) {
        import_node(id);
      } else if (source != fed_.end()) {
        result_.nodes.push_back({&index_[id], {source->second}, 1});
      }
    }
    for (const Fetch& fetch : fetches) add_outputs(fetch);
    return std::move(result_);
  }

 private:
  static constexpr uint32_t kAbsent = -1;

  template <class E>
  Outlet outlet_of(TensorId tensor) const {
    if (const auto source = fed_.find(tensor); source != fed_.end()) return source->second;
    const size_t count = place_[tensor.node] == kAbsent ? 1 : result_.nodes[place_[tensor.node]].outputs.size();
    if (tensor.port >= count) {
      fail<E>("there is no '{}': that node has {}", index_.name_of(tensor), counted(int64_t(count), "output"));
    }
    return result_.nodes[place_[tensor.node]].outputs[tensor.port];
  }

  void import_node(uint32_t id) {
    const GraphIndex::Entry& entry = index_[id];
    const auto origin = std::make_shared<const Origin>(Origin{std::string(entry.name), std::string(entry.op)});
    Outlets inputs;
    try {
      for (const TensorId input : entry.inputs) {
        const bool is_back_edge = place_[input.node] == kAbsent && index_[input.node].op.ends_with("NextIteration");
        if (!is_back_edge) inputs.push_back(outlet_of<Error>(input));
      }
    } catch (Error& error) {
      error.node = origin->name;
      error.op = origin->op;
      throw;
    }
    Import node(scope_, result_.graph, *entry.def, origin, std::move(inputs));
    const Registry::Entry* importer = registry().find(entry.is_inlined_call ? "IdentityN" : entry.op);
    if (!importer && index_.library().has(entry.op)) importer = registry().find("PartitionedCall");
    Outlets outputs = importer ? import_known(id, *importer, node) : import_opaque(id, {}, node);
    for (uint32_t port = 0; port < outputs.size(); ++port) {
      if (const auto source = fed_.find({id, port}); source != fed_.end()) {
        outputs[port] = source->second;
      } else {
        result_.graph.add_label(outputs[port], tensor_name(entry.name, port));
      }
    }
    place_[id] = uint32_t(result_.nodes.size());
    const size_t results = std::min(outputs.size(), importer ? importer->results : SIZE_MAX);
    result_.nodes.push_back({&entry, std::move(outputs), results});
  }

  Outlets import_known(uint32_t id, const Registry::Entry& importer, Import& node) {
    try {
      if (importer.inputs != Registry::kAnyInputs && size_t(importer.inputs) != node.inputs.size()) {
        fail("it has {} and takes {}", counted(int64_t(node.inputs.size()), "input"), importer.inputs);
      }
      const GraphIndex::Entry& entry = index_[id];
      // A call that could not be inlined says why.
      if (!entry.is_inlined_call && index_.library().callee(entry)) fail("its function is too large to inline");
      Outlets outputs = importer.import(node);
      if (entry.is_in_function && !entry.is_inlined_call && outputs.size() > 1 && !has_named_outputs(entry.op)) {
        fail("a function reads its outputs by names, which tract does not know for this op");
      }
      return outputs;
    } catch (const Error& error) {
      return import_opaque(id, error.node.empty() ? error.what() : error.message(), node);
    }
  }

  Outlets import_opaque(uint32_t id, const std::string& reason, Import& node) {
    const GraphIndex::Entry& entry = index_[id];
    const auto fetched = highest_fetched_.find(id);
    const uint32_t outputs = std::max(entry.ports_read, fetched == highest_fetched_.end() ? 0 : fetched->second + 1);
    const Purity purity = entry.is_awaited ? Purity::Effect : Purity::Varying;
    return node.emit(make_op<Opaque>(std::string(entry.op), reason, outputs, purity));
  }

  void add_outputs(const Fetch& fetch) {
    if (!fetch.whole_node || place_[fetch.id.node] == kAbsent) {
      return result_.graph.add_output(fetch.name, outlet_of<UsageError>(fetch.id));
    }
    const UserNode& node = result_.nodes[place_[fetch.id.node]];
    for (uint32_t port = 0; port < node.results; ++port)
      result_.graph.add_output(tensor_name(fetch.name, port), node.outputs[port]);
  }

  const GraphIndex& index_;
  Scope& scope_;
  ImportedGraph result_;
  /// Of each node among the imported ones.
  std::vector<uint32_t> place_;
  std::map<TensorId, Outlet> fed_;
  std::map<uint32_t, uint32_t> highest_fetched_;
};

}  // namespace

std::vector<bool> needed_nodes(const GraphIndex& index, const std::vector<Feed>& fed, const std::vector<Fetch>& roots) {
  std::set<TensorId> given;
  for (const Feed& feed : fed) given.insert(feed.id);
  std::vector<bool> needed(index.size());
  std::vector<uint32_t> pending;
  const auto need = [&](TensorId tensor) {
    const bool is_given = given.contains(index[tensor.node].op == "Placeholder" ? TensorId{tensor.node, 0} : tensor);
    if (is_given || needed[tensor.node]) return;
    needed[tensor.node] = true;
    pending.push_back(tensor.node);
  };
  for (const Fetch& root : roots) need(root.id);
  while (!pending.empty()) {
    const GraphIndex::Entry& node = index[pending.back()];
    pending.pop_back();
    for (const TensorId input : node.inputs) need(input);
    for (const uint32_t input : node.control_inputs) need({input, 0});
  }
  return needed;
}

ImportedGraph import_graph(const GraphIndex& index, const std::vector<Feed>& feeds, const std::vector<Fetch>& fetches,
                           Scope& scope) {
  return GraphImporter(index, scope).run(feeds, fetches);
}

}  // namespace tract::tf
