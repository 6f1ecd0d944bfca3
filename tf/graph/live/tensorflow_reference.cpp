#include "tf/graph/live/tensorflow_reference.h"

#include <algorithm>
#include <filesystem>
#include <set>
#include <utility>

#include "core/base/option_scope.h"
#include "core/base/parse.h"
#include "core/check/python_peer.h"
#include "core/ops/state/random.h"
#include "tf/graph/control/body_nodes.h"
#include "tf/graph/graph_file.h"

namespace tract {
extern const char* const kTensorFlowScript;
}

namespace tract::tf {
namespace {

// Starts run_tensorflow.py and talks to it.
class TensorFlowReference : public Reference {
 public:
  TensorFlowReference(const Model& model, const std::string& python)
      : model_(model),
        outputs_(model.output_ids()),
        python_({"TensorFlow", "tensorflow-cpu", kTensorFlowScript}, python) {
    const auto& file = static_cast<const GraphFile&>(*model.file);
    std::vector<TensorId> feeds;
    for (const Model::Input& input : model.feeds) feeds.push_back(input.id);
    for (const auto& [id, value] : fixed_values(model)) {
      feeds.push_back(id);
      fixed_.push_back(value);
    }
    choose_tensors();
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
    python_.talk([&] {
      python_.send_list({file.kind, std::filesystem::is_directory(path) ? path : path.parent_path(), file.checkpoint,
                         file.signature});
      python_.send_list(file.tags);
      send_names(feeds);
      python_.send_list(types);
      send_names(fetched_);
      send_names(targets_);
      python_.send(std::to_string(tapped_.size()));
      for (const Tapped& tensor : tapped_) python_.send_list(path_to(tensor.id));
      python_.send_list(seeds);
      python_.send(file.bytes.bytes);
      python_.send(file.added_nodes);
    });
  }

  std::string name() const override { return python_.name(); }

  Answers answer(const Sample& sample, bool with_inner) override {
    Answers answers{std::vector<RunAnswers>(sample.runs.size())};
    for (size_t run = 0; run < sample.runs.size(); ++run) {
      python_.talk([&] {
        python_.send(run == 0 && (!std::exchange(is_open_, true) || has_state_) ? "1" : "0");
        python_.send(std::to_string(with_inner ? tapped_.size() : tapped_outputs_));
        for (const Tensor& value : sample.runs[run]) python_.send_tensor(value);
        for (const Tensor& value : fixed_) python_.send_tensor(value);
        receive_tapped(run, answers);
        python_.require_success();
        for (const TensorId id : fetched_) answers.add(run, id, python_.receive_tensor());
      });
      for (size_t i = 0; i < tapped_outputs_; ++i) add_stack(tapped_[i], run, answers);
    }
    return answers;
  }

 private:
  /// A tensor whose values TensorFlow sends as it computes them.
  struct Tapped {
    TensorId id;
    bool is_in_loop;
  };

  void choose_tensors() {
    const std::vector<InnerTensor> inner = inner_tensors(model_);
    std::set<TensorId> chosen;
    for (const TensorId id : outputs_) {
      if (!chosen.insert(id.whole()).second) continue;
      const std::optional<TensorId> result = model_.file->nodes().enclosing_result(id);
      (result ? targets_ : fetched_).push_back(result.value_or(id));
      const auto tensor = std::ranges::find(inner, id.whole(), &InnerTensor::id);
      if (result && tensor != inner.end()) tapped_.push_back({tensor->id, tensor->is_in_loop()});
    }
    tapped_outputs_ = tapped_.size();
    for (const InnerTensor& tensor : inner) {
      // TensorFlow leaves an output unset if the node's attributes turn it off, such as the vectors of an Svd.
      const bool is_unused = tensor.id.port > 0 && tensor.fact.size().integer() == 0;
      if (tensor.varies && !is_unused && chosen.insert(tensor.id).second)
        tapped_.push_back({tensor.id, tensor.is_in_loop()});
    }
  }

  // The outermost holder, the number of its function, the node's name in that, and so on; and last the port.
  std::vector<std::string> path_to(TensorId id) const {
    const GraphIndex& index = *static_cast<const GraphFile&>(*model_.file).index;
    std::vector<std::string> path = {std::to_string(id.port)};
    uint32_t node = id.node;
    for (; index[node].holder; node = *index[node].holder) {
      const BodyNodes::Node& inner = index.body_nodes()[node];
      path.insert(path.begin(), {std::to_string(inner.body), std::string(inner.own_name)});
    }
    path.emplace(path.begin(), index[node].name);
    return path;
  }

  void receive_tapped(size_t run, Answers& answers) {
    std::vector<int32_t> counts(tapped_.size());
    for (std::string number; !(number = python_.receive()).empty();) {
      const auto tap = size_t(parse_integer(number, 0));
      const auto [id, is_in_loop] = tapped_.at(tap);
      const Tensor value = python_.receive_tensor();
      answers.add(run, {id.node, id.port, is_in_loop ? counts[tap]++ : TensorId::kWhole}, value);
    }
  }

  void add_stack(const Tapped& output, size_t run, Answers& answers) const {
    if (!output.is_in_loop || !std::ranges::count(outputs_, output.id)) return;
    Tensors values;
    for (const auto& [id, value] : answers.runs[run]) {
      if (id.whole() == output.id) values.push_back(value());
    }
    if (!values.empty())
      answers.add(run, output.id, ops::stack_iterations(values, model_.file->nodes().name_of(output.id)));
  }

  void send_names(const std::vector<TensorId>& ids) {
    std::vector<std::string> names;
    for (const TensorId id : ids) names.push_back(fmt::format("{}:{}", model_.file->nodes()[id.node].name, id.port));
    python_.send_list(names);
  }

  const Model& model_;
  const std::vector<TensorId> outputs_;
  /// The outputs outside bodies, and the results whose computing runs the bodies of the others.
  std::vector<TensorId> fetched_, targets_;
  /// The outputs in bodies come first.
  std::vector<Tapped> tapped_;
  size_t tapped_outputs_ = 0;
  Tensors fixed_;
  PythonPeer python_;
  bool is_open_ = false, has_state_ = false;
};

}  // namespace

std::unique_ptr<Reference> tensorflow_reference(const Model& model, const std::string& python) {
  return std::make_unique<TensorFlowReference>(model, python);
}

}  // namespace tract::tf
