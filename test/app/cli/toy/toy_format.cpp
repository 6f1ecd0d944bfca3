// The program with one more format. After a line "toy", each line of a file is a node: `NAME OP ARGUMENT...`.
#include <deque>
#include <sstream>

#include "app/cli/program.h"
#include "core/ops/math/binary.h"
#include "core/ops/math/unary.h"
#include "tract/format.h"
#include "tract/text.h"

namespace {

using namespace tract;

class ToyFile : public ModelFile, public FileGraph {
 public:
  explicit ToyFile(std::string_view text) {
    kind = "toy model";
    std::istringstream lines{std::string(text.substr(text.find('\n') + 1))};
    for (std::string line; std::getline(lines, line);) add_node(lines_.emplace_back(split(line, ' ')));
  }

  size_t size() const override { return nodes_.size(); }
  const FileNode& operator[](uint32_t node) const override { return nodes_[node]; }
  const FileGraph& nodes() const override { return *this; }

  Fact declared_fact(const FileNode& input) const override {
    return {Type::F32, Dims{Dim(), parse_integer(lines_[&input - nodes_.data()][2])}};
  }

  ImportedGraph import(const Cut& cut) const override {
    return import_in_order(*this, cut, [](const FileNode& node, const Outlets& inputs, Builder& builder) {
      if (node.op == "rectify" && inputs.size() == 1)
        return builder.add_all(make_op<ops::Unary>(ops::UnaryFn::Relu), inputs);
      if (node.op == "times" && inputs.size() == 2)
        return builder.add_all(make_op<ops::Binary>(ops::BinaryFn::Mul), inputs);
      fail("the toy format has no such op");
    });
  }

 private:
  void add_node(const std::vector<std::string>& words) {
    if (words.size() < 3) fail("a node needs a name, an op and an argument");
    FileNode node{words[0], words[1], words[1] == "input" ? NodeRole::Input : NodeRole::Operation};
    for (size_t i = 2; i < words.size() && !node.is_input(); ++i) {
      const std::optional<TensorId> input = FileGraph::find(words[i]);
      if (!input) fail("'{}' reads '{}', which does not come before it", node.name, words[i]);
      node.inputs.push_back(*input);
      nodes_[input->node].ports_read = 1;
    }
    by_name_.emplace(node.name, nodes_.size());
    nodes_.push_back(std::move(node));
  }

  std::deque<std::vector<std::string>> lines_;
  std::vector<FileNode> nodes_;
};

struct ToyFormat : Format {
  std::string_view name() const override { return "toy"; }
  bool recognises(std::string_view bytes) const override { return bytes.starts_with("toy\n"); }
  std::shared_ptr<ModelFile> open(FileBytes bytes, const std::string&, const ReadOptions&) const override {
    return std::make_shared<ToyFile>(bytes.bytes);
  }
};

}  // namespace

int main(int argc, char** argv) {
  static const ToyFormat format;
  add_format(format);
  app::run_program({argv + 1, argv + argc});
}
