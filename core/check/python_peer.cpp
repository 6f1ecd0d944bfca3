#include "core/check/python_peer.h"

#include <algorithm>
#include <set>

#include "core/base/parse.h"
#include "core/tensor/npy.h"

namespace tract {

extern const char* const kPythonPeerScript;

namespace {

class PythonReference : public Reference {
 public:
  PythonReference(const Model& model, const PythonPeer::Runtime& runtime, const std::string& python,
                  const std::vector<std::string>& settings)
      : nodes_(model.file->nodes()), peer_(runtime, python) {
    std::vector<TensorId> feeds;
    for (const Model::Input& input : model.feeds) feeds.push_back(input.id);
    for (const auto& [id, value] : fixed_values(model)) {
      feeds.push_back(id);
      fixed_.push_back(value);
    }
    std::set<TensorId> chosen;
    for (const TensorId id : model.output_ids()) {
      if (chosen.insert(id).second) fetches_.push_back(id);
    }
    outputs_ = fetches_.size();
    for (const InnerTensor& tensor : inner_tensors(model)) {
      if (tensor.varies && !tensor.body && chosen.insert(tensor.id).second) fetches_.push_back(tensor.id);
    }
    peer_.talk([&] {
      peer_.send(model.file->bytes.bytes);
      peer_.send_list(settings);
      send_names(feeds);
      send_names(fetches_);
      peer_.require_success();
    });
  }

  std::string name() const override { return peer_.name(); }

  Answers answer(const Sample& sample, bool with_inner) override {
    Answers answers{std::vector<RunAnswers>(sample.runs.size())};
    const size_t wanted = with_inner ? fetches_.size() : outputs_;
    peer_.talk([&] {
      for (size_t run = 0; run < sample.runs.size(); ++run) {
        peer_.send(run == 0 ? "1" : "0");
        peer_.send(std::to_string(wanted));
        for (const Tensor& value : sample.runs[run]) peer_.send_tensor(value);
        for (const Tensor& value : fixed_) peer_.send_tensor(value);
        peer_.require_success();
        for (size_t i = 0; i < wanted; ++i) {
          if (const std::string array = peer_.receive(); !array.empty())
            answers.add(run, fetches_[i], decode_npy(array));
        }
      }
    });
    return answers;
  }

 private:
  void send_names(const std::vector<TensorId>& ids) {
    std::vector<std::string> names;
    for (const TensorId id : ids) names.push_back(nodes_.name_of(id));
    peer_.send_list(names);
  }

  const FileGraph& nodes_;
  PythonPeer peer_;
  Tensors fixed_;
  /// The outputs come first.
  std::vector<TensorId> fetches_;
  size_t outputs_ = 0;
};

}  // namespace

PythonPeer::PythonPeer(const Runtime& runtime, const std::string& python) {
  const std::string how_to_get_it =
      fmt::format("install it with 'pip install {}', or point --python at a Python that has it", runtime.package);
  try {
    process_.emplace(std::vector<std::string>{python, "-c", kPythonPeerScript, runtime.script});
    name_ = runtime.name + " " + process_->receive();
  } catch (const Error& error) {
    fail_with_hint(fmt::format("--tf needs a Python with {}, and {}", runtime.name, error.what()), how_to_get_it);
  } catch (const Subprocess::Ended&) {
    Error error(fmt::format("--tf needs {}, and '{}' cannot import it", runtime.name, python));
    if (const std::vector<std::string> lines = process_->log_tail(); !lines.empty()) error.details = {lines.back()};
    error.hint = how_to_get_it;
    throw error;
  }
}

void PythonPeer::talk(FunctionRef<void()> exchange) {
  try {
    exchange();
  } catch (const Subprocess::Ended&) {
    refuse(process_->log_tail());
  }
}

void PythonPeer::send_list(const std::vector<std::string>& items) {
  send(std::to_string(items.size()));
  for (const std::string& item : items) send(item);
}

void PythonPeer::send_tensor(const Tensor& value) { send(encode_npy(value)); }

Tensor PythonPeer::receive_tensor() { return decode_npy(receive()); }

void PythonPeer::require_success() {
  if (const std::string fault = receive(); !fault.empty()) refuse(split(fault, '\n'));
}

void PythonPeer::refuse(std::vector<std::string> lines) const {
  constexpr size_t kShownLines = 6;
  Error error(name_ + " cannot run the model");
  std::erase(lines, "");
  lines.resize(std::min(lines.size(), kShownLines));
  error.details = std::move(lines);
  error.hint = "cut the graph with --output-node, or take another reference, such as --stage type";
  throw error;
}

std::vector<std::pair<TensorId, Tensor>> fixed_values(const Model& model) {
  std::vector<std::pair<TensorId, Tensor>> values;
  for (const auto& [name, text] : model.options.fixes) {
    const TensorId id = *model.file->find(name);
    const auto node = std::ranges::find(model.nodes, &model.file->nodes()[id.node], &ImportedNode::entry);
    if (node == model.nodes.end() || id.port >= node->outputs.size())
      fail<UsageError>("--tf cannot pass on the value that --fix gives '{}'", model.file->nodes().name_of(id));
    values.emplace_back(id, model.graph.fact(node->outputs[id.port]).value);
  }
  return values;
}

std::unique_ptr<Reference> python_reference(const Model& model, const PythonPeer::Runtime& runtime,
                                            const std::string& python, const std::vector<std::string>& settings) {
  return std::make_unique<PythonReference>(model, runtime, python, settings);
}

}  // namespace tract
