#include "test/core/control/script.h"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <iterator>
#include <sstream>

#include "core/base/text.h"
#include "core/graph/analysis.h"
#include "core/graph/leaves.h"
#include "core/runtime/runner.h"
#include "test/support/graph_text.h"
#include "test/support/tensors.h"
#include "tf/graph/export/export_model.h"

namespace tract::test {
namespace {

using Words = std::vector<std::string>;

Words words_of(const std::string& line) {
  std::istringstream stream(line);
  return {std::istream_iterator<std::string>(stream), {}};
}

Tensor literal(std::string word) {
  if (word.find('.') != std::string::npos) return Tensor::scalar(std::stof(word));
  if (word[0] != '[') return Tensor::scalar(std::stoi(word));
  std::ranges::replace_if(
      word, [](char c) { return c == '[' || c == ']' || c == ','; }, ' ');
  Ints values;
  for (const std::string& number : words_of(word)) values.push_back(std::stoi(number));
  return ints({int64_t(values.size())}, values);
}

std::string attribute_text(const std::string& key, const std::string& value) {
  if (value == "true") return flag(key);
  if (const std::optional<Type> type = parse_type(value)) return type_attribute(key, *type);
  if (std::isdigit(value[0])) return int_attribute(key, std::stoi(value));
  if (value[0] != '@') return text_attribute(key, value);
  std::string functions;
  for (size_t at = 0; at != std::string::npos; at = value.find('@', at + 1)) {
    functions += "func { name: '" + value.substr(at + 1, value.find('@', at + 1) - at - 1) + "' } ";
  }
  return attribute(key, key == "branches" ? "list { " + functions + "}" : functions);
}

void add_line(GraphText& graph, const Words& words) {
  if (const std::optional<Type> type = parse_type(words[1])) {
    graph.input(words[0], words.size() > 2 ? words[2] : "", *type);
    return;
  }
  Words inputs;
  std::string attributes;
  for (size_t i = 2; i < words.size(); ++i) {
    const std::string& word = words[i];
    if (const size_t equals = word.find('='); equals != std::string::npos) {
      attributes += attribute_text(word.substr(0, equals), word.substr(equals + 1));
    } else if (std::isdigit(word[0]) || word[0] == '-' || word[0] == '[') {
      graph.constant(inputs.emplace_back(fmt::format("{}/{}", words[0], i)), literal(word));
    } else {
      inputs.push_back(word);
    }
  }
  graph.node(words[0], words[1], inputs, attributes);
}

std::string function_text(const Words& head, const GraphText& nodes) {
  std::string signature = "name: '" + head[1] + "' ", ends;
  const auto arrow = std::ranges::find(head, "->");
  for (auto word = head.begin() + 2; word != head.end(); ++word) {
    const std::string key = fmt::format("result_{}", word - arrow);
    if (word < arrow) {
      signature += "input_arg { name: '" + *word + "' } ";
    } else if (word->starts_with('^')) {
      ends += fmt::format("control_ret {{ key: '{}' value: '{}' }} ", key, word->substr(1));
    } else if (word > arrow) {
      signature += "output_arg { name: '" + key + "' } ";
      ends += fmt::format("ret {{ key: '{}' value: '{}' }} ", key, *word);
    }
  }
  std::istringstream lines(nodes.text());
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("node")) ends += "node_def" + line.substr(4);
  }
  return "function { signature { " + signature + "} " + ends + "}\n";
}

Model load_bytes(const std::string& bytes, const ModelOptions& options) {
  const auto owner = std::make_shared<std::string>(bytes);
  return Model(open_model_bytes({*owner, owner}, "model"), options);
}

std::string run_to_text(const Graph& graph, const Tensors& inputs, const PlanOptions& options) {
  Words texts;
  for (const Tensor& output : run_once(graph, inputs, options)) {
    Tensor shown = output.clone();
    if (shown.type() == Type::F32) {  // sums may be taken in another order
      for (float& value : shown.mutable_values<float>()) value = std::round(value * 1000) / 1000 + 0.0f;
    }
    texts.push_back(values_text(shown, 100));
  }
  return join(texts, " | ");
}

}  // namespace

std::string graph_from_script(const std::string& script) {
  std::vector<std::pair<Words, GraphText>> parts(1);
  std::istringstream lines(script);
  for (std::string line; std::getline(lines, line);) {
    const Words words = words_of(line);
    if (words.empty()) continue;
    if (words[0] == "def") {
      parts.emplace_back(words, GraphText());
    } else {
      add_line(parts.back().second, words);
    }
  }
  std::string library;
  for (size_t i = 1; i < parts.size(); ++i) library += function_text(parts[i].first, parts[i].second);
  return parts[0].second.text() + "library { " + library + "}\n";
}

Model load_script(const std::string& script, const ModelOptions& options) {
  return load_bytes(graph_from_script(script), options);
}

Graph decluttered(const Model& model) {
  Graph graph = model.graph;
  analyse_with_symbols(graph);
  run_passes(graph, full_pipeline().declutter);
  return graph;
}

std::string outline(const Graph& graph) {
  Words ops;
  for (const NodeId id : graph.order()) {
    const Node& node = graph.node(id);
    if (node.as<Source>() || node.as<Const>() || node.as<SymbolicConst>()) continue;
    ops.push_back(node.op->name());
    for (const auto& body : node.op->bodies()) ops.back() += "(" + outline(*body) + ")";
  }
  return join(ops, " ");
}

std::string results(const Model& model, const Tensors& inputs) {
  Graph analysed = model.graph;
  analyse_with_symbols(analysed);
  const std::string plain = run_to_text(analysed, inputs, {.plain = true});
  const Graph tidy = decluttered(model);
  const PlanOptions fast = {full_pipeline().declutter, full_pipeline().codegen};
  const std::string optimised = run_to_text(tidy, inputs, fast);
  const ExportedModel file = tf::export_model(model, tidy);
  const std::string exported =
      run_to_text(decluttered(load_bytes(file.bytes, {file.inputs, file.outputs})), inputs, fast);
  if (plain == optimised && plain == exported) return plain;
  return fmt::format("plain: {}; optimised: {}; exported: {}", plain, optimised, exported);
}

}  // namespace tract::test
