#include "tf/graph/live/tensorflow_reference.h"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "core/base/option_scope.h"
#include "core/base/parse.h"
#include "core/base/subprocess.h"
#include "core/check/probes.h"
#include "core/ops/state/random.h"
#include "tf/graph/graph_file.h"

namespace tract {
extern const char* const kTensorFlowScript;
}

namespace tract::tf {
namespace {

constexpr const char* kHowToGetIt =
    "install it with 'pip install tensorflow-cpu', or point --python at a Python that has it";

// Starts run_tensorflow.py and talks to it.
class TensorFlowReference : public Reference {
 public:
  TensorFlowReference(const Model& model, const std::string& python) : model_(model), outputs_(model.output_ids()) {
    start(python);
    const auto& file = static_cast<const GraphFile&>(*model.file);
    std::vector<TensorId> feeds;
    for (const Model::Input& input : model.feeds) feeds.push_back(input.id);
    for (const auto& [name, text] : model.options.fixes) feeds.push_back(*file.find(name));
    for (const InnerTensor& tensor : inner_tensors(model)) {
      const bool is_new = !std::ranges::count(outputs_, tensor.id) && !file.nodes()[tensor.id.node].is_in_function;
      if (tensor.varies && is_new) inner_.push_back(tensor.id);
    }
    for (size_t i = model.feeds.size(); i < feeds.size(); ++i) fixed_.push_back(fixed_value(feeds[i]));
    for (const NodeId id : model.graph.sequence()) has_state_ |= model.graph.node(id).op->purity() == Purity::Effect;

    // Each stream's name and its two seeds, so that both sides draw the same numbers.
    std::vector<std::string> seeds;
    for (const auto& [name, second] : ops::unseeded_streams(model.graph))
      seeds.insert(seeds.end(), {name, std::to_string(op_seed_in_force().take()), std::to_string(second)});
    has_state_ |= !seeds.empty();

    std::vector<std::string> types;
    for (const Fact& input : model.graph.input_facts()) types.emplace_back(name_of(input.type.value_or(Type::F32)));
    for (const Tensor& value : fixed_) types.emplace_back(name_of(value.type()));
    const std::filesystem::path path = std::filesystem::absolute(file.path);
    talk([&] {
      send_list({file.kind, std::filesystem::is_directory(path) ? path : path.parent_path(), file.checkpoint,
                 file.signature});
      send_list(file.tags);
      send_names(feeds);
      send_list(types);
      send_names(outputs_);
      send_list(seeds);
      python_->send(file.bytes.bytes);
    });
  }

  std::string name() const override { return "TensorFlow " + version_; }

  Answers answer(const Sample& sample, bool with_inner) override {
    Answers answers;
    const std::vector<TensorId> inner = with_inner ? inner_ : std::vector<TensorId>();
    for (size_t run = 0; run < sample.runs.size(); ++run) {
      talk([&] {
        python_->send(run == 0 && (!std::exchange(is_open_, true) || has_state_) ? "1" : "0");
        send_names(inner);
        for (const Tensor& value : sample.runs[run]) python_->send(encode_npy(value));
        for (const Tensor& value : fixed_) python_->send(encode_npy(value));
        if (const std::string fault = python_->receive(); !fault.empty()) refuse(split(fault, '\n'));
        for (const auto* ids : {&outputs_, &inner}) {
          for (const TensorId id : *ids) {
            if (const std::string array = python_->receive(); !array.empty()) answers.add(run, id, decode_npy(array));
          }
        }
      });
    }
    return answers;
  }

 private:
  void start(const std::string& python) {
    try {
      python_.emplace(std::vector<std::string>{python, "-c", kTensorFlowScript});
      version_ = python_->receive();
    } catch (const Error& error) {
      fail_with_hint(fmt::format("--tf needs a Python with TensorFlow, and {}", error.what()), kHowToGetIt);
    } catch (const Subprocess::Ended&) {
      Error error(fmt::format("--tf needs TensorFlow, and '{}' cannot import it", python));
      if (const std::vector<std::string> lines = python_->log_tail(); !lines.empty()) error.details = {lines.back()};
      error.hint = kHowToGetIt;
      throw error;
    }
  }

  Tensor fixed_value(TensorId id) const {
    const FileNode* entry = &model_.file->nodes()[id.node];
    const auto node = std::ranges::find(model_.nodes, entry, &ImportedNode::entry);
    if (node == model_.nodes.end() || id.port >= node->outputs.size())
      fail<UsageError>("--tf cannot pass on the value that --fix gives '{}'", model_.file->nodes().name_of(id));
    return model_.graph.fact(node->outputs[id.port]).value;
  }

  void talk(FunctionRef<void()> exchange) {
    try {
      exchange();
    } catch (const Subprocess::Ended&) {
      refuse(python_->log_tail());
    }
  }

  [[noreturn]] void refuse(std::vector<std::string> lines) const {
    constexpr size_t kShownLines = 6;
    Error error(name() + " cannot run the model");
    std::erase(lines, "");
    lines.resize(std::min(lines.size(), kShownLines));
    error.details = std::move(lines);
    error.hint = "cut the graph with --output-node, or take another reference, such as --stage type";
    throw error;
  }

  void send_list(const std::vector<std::string>& items) {
    python_->send(std::to_string(items.size()));
    for (const std::string& item : items) python_->send(item);
  }

  void send_names(const std::vector<TensorId>& ids) {
    std::vector<std::string> names;
    for (const TensorId id : ids) {
      const FileNode& entry = model_.file->nodes()[id.node];
      if (entry.is_in_function)
        fail<UsageError>("'{}' lies inside a function, where TensorFlow can neither feed nor fetch", entry.name);
      names.push_back(fmt::format("{}:{}", entry.name, id.port));
    }
    send_list(names);
  }

  const Model& model_;
  const std::vector<TensorId> outputs_;
  std::vector<TensorId> inner_;
  Tensors fixed_;
  std::optional<Subprocess> python_;
  std::string version_;
  bool is_open_ = false, has_state_ = false;
};

}  // namespace

std::unique_ptr<Reference> tensorflow_reference(const Model& model, const std::string& python) {
  return std::make_unique<TensorFlowReference>(model, python);
}

}  // namespace tract::tf
