#include "app/cli/dump/page/scopes.h"

#include <algorithm>
#include <set>

#include "app/cli/render/amounts.h"
#include "app/cli/render/text_layout.h"
#include "tract/inspect.h"

namespace tract::app {
namespace {

using Box = ScopeTree::Box;

// A scope with more children is cut into runs, since layout takes more than linear time.
constexpr size_t kMaxChildren = 200, kRunLength = 60;
constexpr size_t kDeepest = 12, kLongestLabel = 44;

class TreeBuilder {
 public:
  TreeBuilder(ScopeTree& tree, const View& view) : tree_(tree), boxes_(tree.boxes), view_(view) {}

  void build(const Listing& listing) {
    boxes_.emplace_back();
    add_rows(listing, 0);
    simplify(0);
    describe(0);
    for_each_row(listing, [&](const Listing& owner, const Listing::Row& row) {
      for (const Listing::Edge& edge : row.inputs) {
        const auto from = tree_.box_of.find(edge.row == Listing::kNoRow ? nullptr : &owner.rows[edge.row]);
        if (from != tree_.box_of.end() && tree_.box_of.contains(&row)) connect(from->second, tree_.box_of.at(&row));
      }
    });
  }

 private:
  int add_box(int parent, const std::string& label) {
    boxes_[parent].children.push_back(int(boxes_.size()));
    boxes_.push_back({parent, printable(label)});
    return boxes_[parent].children.back();
  }

  void add_rows(const Listing& listing, int root) {
    std::map<std::pair<int, std::string>, int> scopes;
    for (const Listing::Row& row : listing.rows) {
      if (!view_.shows(row) && row.bodies.empty()) continue;
      // The model's inputs and outputs stay in sight.
      const bool is_end = root == 0 && (row.role == Listing::Role::Input || row.is_output);
      const std::string name = view_.short_names->of(row.name);
      int parent = root;
      size_t start = 0;
      for (size_t depth = 0, slash = 0;
           !is_end && depth < kDeepest && (slash = name.find('/', start)) != std::string::npos; ++depth) {
        const auto [scope, is_new] = scopes.try_emplace({parent, name.substr(start, slash - start)});
        if (is_new) scope->second = add_box(parent, scope->first.second);
        parent = scope->second;
        start = slash + 1;
      }
      const int box = tree_.box_of[&row] = add_box(parent, name.substr(start));
      boxes_[box].listing = &listing;
      boxes_[box].row = &row;
      for (const Listing& body : row.bodies) add_rows(body, add_box(box, body.heading()));
    }
  }

  void adopt(int parent, std::vector<int> children) {
    for (const int child : children) boxes_[child].parent = parent;
    boxes_[parent].children = std::move(children);
  }

  // Gives the box that takes this one's place: a scope with one child is that child.
  int simplify(int box) {
    std::vector<int> children = boxes_[box].children;
    for (int& child : children) child = simplify(child);
    const bool is_body = box != 0 && boxes_[boxes_[box].parent].row;
    if (children.size() == 1 && box != 0 && !boxes_[box].row && !is_body) {
      boxes_[children[0]].label.insert(0, boxes_[box].label + "/");
      boxes_[box].children.clear();
      return children[0];
    }
    while (children.size() > kMaxChildren) children = runs_of(children);
    adopt(box, std::move(children));
    return box;
  }

  std::vector<int> runs_of(const std::vector<int>& children) {
    std::vector<int> runs;
    for (size_t at = 0; at < children.size(); at += kRunLength) {
      const std::vector<int> run(children.begin() + ptrdiff_t(at),
                                 children.begin() + ptrdiff_t(std::min(at + kRunLength, children.size())));
      const auto end_label = [&](int end) { return shortened(boxes_[end].label, kLongestLabel / 2 - 2); };
      runs.push_back(int(boxes_.size()));
      boxes_.push_back({-1, end_label(run.front()) + " → " + end_label(run.back())});
      adopt(runs.back(), run);
    }
    return runs;
  }

  struct Content {
    int64_t nodes = 0;
    /// The row that comes last.
    const Box* last = nullptr;
  };

  Content describe(int id) {
    constexpr int kCharacterWidth = 7, kMargin = 28, kHeight = 42;
    Box& box = boxes_[id];
    Content content;
    for (const int child : box.children) {
      const Content inner = describe(child);
      content = {content.nodes + inner.nodes, inner.last ? inner.last : content.last};
    }
    if (box.row) content = {content.nodes + 1, &box};
    box.detail = box.row ? printable(box.row->op) : grouped(content.nodes) + " nodes";
    if (content.last && !content.last->row->outputs.empty())
      box.detail += " " + content.last->listing->shown(content.last->row->outputs[0]).to_string();
    box.label = shortened(box.label, kLongestLabel);
    box.detail = shortened(box.detail, kLongestLabel + 12);
    const size_t characters =
        std::max(display_width(box.label) + (box.children.empty() ? 1 : 3), display_width(box.detail) * 19 / 20);
    box.width = int(characters) * kCharacterWidth + kMargin;
    box.height = kHeight;
    return content;
  }

  std::vector<int> path_to(int box) const {
    std::vector<int> path;
    for (; box >= 0; box = boxes_[box].parent) path.push_back(box);
    return path;
  }

  // An edge leaves each scope around its source, crosses the one that holds both ends, and enters the others.
  void connect(int from, int to) {
    std::vector<int> up = path_to(from), down = path_to(to);
    while (up.size() > 1 && down.size() > 1 && up.back() == down.back()) {
      up.pop_back();
      down.pop_back();
    }
    add_edge(up.back(), down.back());
    for (size_t i = 0; i + 1 < up.size(); ++i) add_edge(up[i], ScopeTree::kExit);
    for (size_t i = 0; i + 1 < down.size(); ++i) add_edge(ScopeTree::kEntry, down[i]);
  }

  void add_edge(int from, int to) {
    if (from != to && edges_.emplace(from, to).second)
      boxes_[boxes_[std::max(from, to)].parent].edges.push_back({from, to});
  }

  ScopeTree& tree_;
  std::vector<Box>& boxes_;
  const View& view_;
  std::set<std::pair<int, int>> edges_;
};

}  // namespace

ScopeTree::ScopeTree(const Listing& listing, const View& view) { TreeBuilder(*this, view).build(listing); }

}  // namespace tract::app
