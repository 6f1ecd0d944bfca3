#pragma once

#include "core/base/function_ref.h"
#include "core/graph/graph.h"

namespace tract::ops {

/// A function of one 8- or 16-bit integer, as a table with an entry for each value from the least on.
class Lookup : public Op {
 public:
  Lookup(std::string function, Type from, Tensor table)
      : function(std::move(function)), from(from), table(std::move(table)) {}
  std::string name() const override { return "Lookup"; }
  Attributes attributes() const override;
  void rules(Solver& s, Ports in, Ports out) const override;
  bool is_elementwise() const override { return true; }
  bool settles_at_once() const override { return true; }
  void eval(const Tensors& in, Tensors& out) const override;

  /// What the table holds, for listings.
  const std::string function;
  const Type from;
  const Tensor table;
};

/// Every value of an 8- or 16-bit type, from the least on.
Tensor all_values(Type type);

/// Adds the `Lookup` of `table`, unless that changes nothing.
Outlet lookup(Builder& b, std::string function, Outlet x, Type from, Tensor table);
/// The same for the table of `entry`, whose results are saturated to the type `to`.
Outlet lookup(Builder& b, std::string function, Outlet x, Type from, Type to, FunctionRef<int64_t(int32_t)> entry);

}  // namespace tract::ops
