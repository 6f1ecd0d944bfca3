#pragma once

#include <map>

#include "core/graph/leaves.h"
#include "tf/graph/export/exporter.h"

namespace tract::tf {

/// Recomputes symbolic dims from the shapes of tensors that have been written.
class Sizes {
 public:
  explicit Sizes(Writer& writer) : writer_(writer) {}

  /// Offers a tensor's shape. The first to have a dim is the one that is asked.
  void offer(Wire wire, const Fact& fact);
  Wire write(const SymbolicConst& constant);

 private:
  /// A dim that is `slope` times some expression, plus `intercept`.
  struct Source {
    Wire wire;
    int rank, axis;
    int64_t slope, intercept;
  };

  Wire shape_of(Wire wire, Type type);
  Wire write(const Dim& dim, Type type);
  Wire compute(const Dim& dim, Type type);
  Wire read(const Source& source, Type type);

  Writer& writer_;
  // All by the text of the dims.
  std::map<std::string, Wire> tensors_;
  std::map<std::string, Source> sources_;
  std::map<std::pair<std::string, Type>, Wire> written_;
  std::map<std::pair<Wire, Type>, Wire> shapes_;
  std::map<Wire, Wires> unpacked_;
};

}  // namespace tract::tf
