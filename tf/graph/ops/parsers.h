#pragma once

#include "core/graph/op.h"
#include "core/model/model_file.h"
#include "tf/graph/attrs.h"

namespace tract::tf {

/// Outputs: sparse indices..., sparse values..., sparse shapes..., dense..., ragged values..., ragged splits...
struct Parser {
  size_t feature_count() const { return sparse.size() + dense.size() + ragged.size(); }
  size_t output_count() const { return 3 * sparse.size() + dense.size() + 2 * ragged.size(); }
  Attributes attributes() const;

  std::vector<Type> sparse, dense, ragged, splits;
  /// Of one example. A first dim that is unknown is as long as the longest in the batch.
  std::vector<Dims> shapes;
  /// The names of the sparse, dense and ragged features. If there are none here, they are the inputs from the third up
  /// to the defaults of the dense ones, which come last.
  std::vector<std::string> names;
  /// ParseExample, ParseExampleV2 or ParseSingleExample, which differ in their inputs.
  std::string op;
};

/// The types and shapes that the node lists for its features. `prefix` begins the attributes' names, except for the one
/// that holds the types of the dense features.
Parser parser_with_attributes(const Attrs& attrs, const std::string& prefix, Attrs::Name dense_types);

class ParseExample : public Op {
 public:
  explicit ParseExample(Parser parser) : parser(std::move(parser)) {}
  std::string name() const override { return "ParseExample"; }
  Attributes attributes() const override { return parser.attributes(); }
  size_t output_count() const override { return parser.output_count(); }
  void rules(Solver& s, Ports in, Ports out) const override;
  void eval(const Tensors& in, Tensors& out) const override;

  const Parser parser;
};

/// Inputs and outputs as in ParseSequenceExampleV2: (serialised, names for messages, the keys of the context's sparse,
/// dense and ragged features, the same for the lists, which dense lists may be missing, the context's defaults...).
class ParseSequenceExample : public Op {
 public:
  ParseSequenceExample(Parser context, Parser lists) : context(std::move(context)), lists(std::move(lists)) {}
  std::string name() const override { return "ParseSequenceExample"; }
  Attributes attributes() const override;
  size_t output_count() const override;
  void rules(Solver& s, Ports in, Ports out) const override;
  void eval(const Tensors& in, Tensors& out) const override;

  const ParseExample context;
  /// Its shapes are those of one step.
  const Parser lists;
};

/// The tensors that can be fed in place of the Examples that a model parses: one for a dense feature; values and splits
/// for a ragged one; indices, values and shape for a sparse one. For a model on which no pass has run.
std::vector<OptionalInput> parsed_features(const ImportedGraph& model);

}  // namespace tract::tf
