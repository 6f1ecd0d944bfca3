#include "tf/graph/ops/parsers.h"

#include "tf/graph/export/exporter.h"
#include "tf/graph/files/tensor_proto.h"

namespace tract::tf {
namespace {

Attr type_list(std::string key, const std::vector<Type>& types) {
  DataTypes encoded;
  for (const Type type : types) encoded.push_back(encode_type(type));
  return Attr::data_types(std::move(key), encoded);
}

Wires export_parser(const ParseExample& op, const Export& e) {
  const Parser& p = op.parser;
  const int64_t sparse = std::ssize(p.sparse);
  AttrList attrs = {{p.op == "ParseExample" ? "Nsparse" : "num_sparse", sparse},
                    type_list("sparse_types", p.sparse),
                    type_list("Tdense", p.dense),
                    Attr::shapes("dense_shapes", {p.shapes.begin(), p.shapes.end()})};
  if (p.op == "ParseExample") {
    attrs.emplace_back("Ndense", int64_t(p.dense.size()));
  } else if (p.op == "ParseExampleV2") {
    attrs.insert(attrs.end(), {type_list("ragged_value_types", p.ragged), type_list("ragged_split_types", p.splits)});
  } else {
    const auto first_dense = p.names.begin() + std::min<int64_t>(sparse, std::ssize(p.names));
    attrs.emplace_back("sparse_keys", std::vector(p.names.begin(), first_dense));
    attrs.emplace_back("dense_keys", std::vector(first_dense, p.names.end()));
  }
  return e.emit(p.op, std::move(attrs));
}

Wires export_sequence_parser(const ParseSequenceExample& op, const Export& e) {
  AttrList attrs = {type_list("Tcontext_dense", op.context.parser.dense),
                    type_list("feature_list_dense_types", op.lists.dense),
                    {"Nfeature_list_dense", int64_t(op.lists.dense.size())}};
  const auto describe = [&](const std::string& part, const Parser& p) {
    attrs.insert(attrs.end(), {{"N" + part + "_sparse", int64_t(p.sparse.size())},
                               type_list(part + "_sparse_types", p.sparse),
                               type_list(part + "_ragged_value_types", p.ragged),
                               type_list(part + "_ragged_split_types", p.splits),
                               Attr::shapes(part + "_dense_shapes", {p.shapes.begin(), p.shapes.end()})});
  };
  describe("context", op.context.parser);
  describe("feature_list", op.lists);
  return e.emit("ParseSequenceExampleV2", std::move(attrs));
}

}  // namespace

void export_parsers(Exporters& r) {
  r.add<ParseExample>(export_parser);
  r.add<ParseSequenceExample>(export_sequence_parser);
}

}  // namespace tract::tf
