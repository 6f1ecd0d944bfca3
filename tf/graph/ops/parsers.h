#pragma once

#include "core/graph/op.h"
#include "core/model/model_file.h"

namespace tract::tf {

/// Outputs: sparse indices..., sparse values..., sparse shapes..., dense..., ragged values..., ragged splits...
struct Parser {
  size_t feature_count() const { return sparse.size() + dense.size() + ragged.size(); }

  std::vector<Type> sparse, dense, ragged, splits;
  /// Of one example. A first dim that is unknown is as long as the longest in the batch.
  std::vector<Dims> shapes;
  /// The names of the sparse, dense and ragged features. If there are none here, they are the inputs from the third up
  /// to the defaults of the dense ones, which come last.
  std::vector<std::string> names;
  /// ParseExample, ParseExampleV2 or ParseSingleExample, which differ in their inputs.
  std::string op;
};

class ParseExample : public Op {
 public:
  explicit ParseExample(Parser parser) : parser(std::move(parser)) {}
  std::string name() const override { return "ParseExample"; }
  Attributes attributes() const override;
  size_t output_count() const override {
    return 3 * parser.sparse.size() + parser.dense.size() + 2 * parser.ragged.size();
  }
  void rules(Solver& s, Ports in, Ports out) const override;
  void eval(const Tensors& in, Tensors& out) const override;

  const Parser parser;
};

/// The tensors that can be fed in place of the Examples that a model parses: one for a dense feature; values and splits
/// for a ragged one; indices, values and shape for a sparse one. For a model on which no pass has run.
std::vector<OptionalInput> parsed_features(const ImportedGraph& model);

}  // namespace tract::tf
