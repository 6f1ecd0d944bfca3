#include <algorithm>
#include <unordered_set>
#include <utility>

#include "tf/graph/control/region.h"

namespace tract::tf {
namespace {

// Whether the op may have state or effects, so must not run twice. Nothing is imported yet, so this goes by its name.
bool may_have_state(std::string_view op) {
  return std::ranges::any_of(
      std::initializer_list<std::string_view>{"Random", "Multinomial", "TruncatedNormal", "Assign", "Resource", "Table",
                                              "Scatter", "While", "If", "Case"},
      [&](std::string_view part) { return op.find(part) != std::string_view::npos; });
}

}  // namespace

/// The order in which a region imports its nodes. A Merge or an Exit is a join: it stands for nodes of inner regions.
/// Joins that share such nodes become one op, so they are imported together.
class RegionImporter::Schedule {
 public:
  Schedule(const RegionImporter& region, const std::vector<uint32_t>& roots, bool copies_pure_nodes)
      : region_(region), subgraph_(region.subgraph_), copies_pure_nodes_(copies_pure_nodes) {
    for (const uint32_t root : roots) {
      const Place place = region.place_of(root);
      if (place == Place::Here) roots_.push_back(root);
      if (place == Place::Inside) look_through({root}, kNoJoin, roots_);
    }
    for (std::vector<uint32_t> pending = roots_; !pending.empty();) {
      const uint32_t node = pending.back();
      pending.pop_back();
      if (units_.contains(node)) continue;
      find_needs(node, units_[node] = {node, {node}});
      std::ranges::copy(units_[node].needs, std::back_inserter(pending));
    }
    for (const auto& [a, b] : sharing_) unite(leader(a), leader(b));
  }

  std::vector<std::vector<uint32_t>> order() {
    std::vector<std::vector<uint32_t>> order;
    std::vector<std::pair<Unit*, size_t>> path;
    const auto open = [&](uint32_t node) {
      Unit& unit = units_.at(leader(node));
      has_cycle |= unit.is_seen && !unit.members.empty();
      if (!std::exchange(unit.is_seen, true)) path.emplace_back(&unit, 0);
    };
    for (const uint32_t root : roots_) {
      for (open(root); !path.empty();) {
        Unit& unit = *path.back().first;
        if (const size_t next = path.back().second++; next < unit.needs.size()) {
          open(unit.needs[next]);
        } else {
          path.pop_back();
          std::ranges::sort(unit.members);
          order.push_back(std::exchange(unit.members, {}));
        }
      }
    }
    return order;
  }

  bool has_cycle = false;

 private:
  static constexpr uint32_t kNoJoin = -1;
  struct Unit {
    uint32_t leader;
    std::vector<uint32_t> members, needs;
    bool is_seen = false;
  };

  void find_needs(uint32_t node, Unit& unit) {
    std::vector<uint32_t> producers;
    subgraph_.for_each_producer(node, [&](uint32_t producer) { producers.push_back(producer); });
    if (region_.is_decided_switch(node)) {  // a loop's body must not compute the condition again
      const std::vector<TensorId>& inputs = subgraph_.index[node].inputs;
      if (inputs[0].node != inputs[1].node) std::erase(producers, inputs[1].node);
    }
    const FlowOp op = subgraph_.contexts.flow_op(node);
    if (const auto loop = op == FlowOp::Exit ? subgraph_.contexts.loop_of(node) : std::nullopt) {
      if (!owners_.contains(loop->variable)) producers = subgraph_.contexts.variables(loop->frame);
      producers.push_back(subgraph_.index[node].inputs[0].node);
    }
    look_through(std::move(producers), op == FlowOp::Merge || op == FlowOp::Exit ? node : kNoJoin, unit.needs);
  }

  // Several conditionals may share the constants of a branch and the Identity that they depend on.
  bool is_copied_freely(uint32_t node, uint32_t join) const {
    const GraphIndex::Entry& entry = subgraph_.index[node];
    if (copies_pure_nodes_ && subgraph_.contexts.flow_op(join) == FlowOp::Merge) return !may_have_state(entry.op);
    return entry.op == "Const" || (entry.op == "Identity" && entry.inputs.size() == 1 &&
                                   subgraph_.contexts.flow_op(entry.inputs[0].node) == FlowOp::Switch);
  }

  // Finds the region's own nodes among these and, behind inner nodes, among all that they need.
  void look_through(std::vector<uint32_t> pending, uint32_t join, std::vector<uint32_t>& found) {
    std::unordered_set<uint32_t> seen;
    for (size_t next = 0; next < pending.size(); ++next) {
      const uint32_t node = pending[next];
      const Place place = region_.place_of(node);
      if (place == Place::Here) found.push_back(node);
      if (place != Place::Inside || !seen.insert(node).second) continue;
      if (join != kNoJoin && !is_copied_freely(node, join)) {
        const auto [owner, is_first] = owners_.emplace(node, join);
        if (!is_first) {
          sharing_.emplace_back(owner->second, join);
          continue;
        }
      }
      subgraph_.for_each_producer(node, [&](uint32_t producer) { pending.push_back(producer); });
    }
  }

  uint32_t leader(uint32_t node) const {
    while (units_.at(node).leader != node) node = units_.at(node).leader;
    return node;
  }

  void unite(uint32_t a, uint32_t b) {
    if (a == b) return;
    Unit *large = &units_.at(a), *small = &units_.at(b);
    if (large->members.size() < small->members.size()) std::swap(large, small);
    small->leader = large->leader;
    std::ranges::copy(small->members, std::back_inserter(large->members));
    std::ranges::copy(small->needs, std::back_inserter(large->needs));
  }

  const RegionImporter& region_;
  const Subgraph& subgraph_;
  const bool copies_pure_nodes_;
  std::vector<uint32_t> roots_;
  std::unordered_map<uint32_t, Unit> units_;
  /// The first join that each inner node was found from.
  std::unordered_map<uint32_t, uint32_t> owners_;
  std::vector<std::pair<uint32_t, uint32_t>> sharing_;
};

std::vector<std::vector<uint32_t>> RegionImporter::import_order(const std::vector<uint32_t>& roots) const {
  Schedule schedule(*this, roots, false);
  std::vector<std::vector<uint32_t>> order = schedule.order();
  // An optimiser may have merged equal nodes of two conditionals, of which one reads the other. Each then gets its own
  // copy.
  return schedule.has_cycle ? Schedule(*this, roots, true).order() : order;
}

}  // namespace tract::tf
