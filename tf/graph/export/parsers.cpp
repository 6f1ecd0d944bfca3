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

}  // namespace

void export_parsers(Exporters& r) { r.add<ParseExample>(export_parser); }

}  // namespace tract::tf
