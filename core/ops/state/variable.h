#pragma once

#include "core/graph/graph.h"

namespace tract::ops {

/// What a resource handle points to. Once it is assigned, its value is the session's, under its name.
struct Variable : Object {
  /// Null if the handle is not known, or is no variable's.
  static const Variable* behind(const Fact& handle);

  std::string name;
  /// Holds for every value that it takes.
  Fact fact;
  /// Empty if it has none, and then `problem` says why.
  Tensor initial;
  std::string problem;
  /// Whether the graph assigns it. If not, it is a constant.
  bool is_assigned = false;
};

/// Whether a read of a variable like this shares its memory. A small one is copied, which allocates nothing.
bool is_read_in_place(const Fact& value);

/// (handle).
class ReadVariable : public Op {
 public:
  /// A graph that assigns no variable may read them all as `Purity::Pure`.
  ReadVariable(Type type, Purity purity, bool is_reference = false)
      : type(type), is_reference(is_reference), purity_(purity) {}
  std::string name() const override { return "ReadVariable"; }
  Purity purity() const override { return purity_; }
  bool has_eval() const override { return false; }
  void rules(Solver& s, Ports in, Ports out) const override;
  std::unique_ptr<Kernel> prepare(const Preparation& preparation) const override;

  const Type type;
  /// Whether it stands for the variable itself, which each of its readers is to read anew.
  const bool is_reference;

 private:
  Purity purity_;
};

/// (handle, value).
class WriteVariable : public Op {
 public:
  std::string name() const override { return "WriteVariable"; }
  size_t output_count() const override { return 0; }
  Purity purity() const override { return Purity::Effect; }
  bool has_eval() const override { return false; }
  void rules(Solver& s, Ports in, Ports out) const override;
  std::unique_ptr<Kernel> prepare(const Preparation& preparation) const override;
};

/// (handle): whether the variable has a value yet.
class IsVariableSet : public Op {
 public:
  std::string name() const override { return "IsVariableSet"; }
  Purity purity() const override { return Purity::Varying; }
  bool has_eval() const override { return false; }
  void rules(Solver& s, Ports in, Ports out) const override;
  std::unique_ptr<Kernel> prepare(const Preparation& preparation) const override;
};

/// (handle, the other inputs of `update`): a read, an op that `updates_first_input`, and a write, made in place.
class UpdateVariable : public WriteVariable {
 public:
  explicit UpdateVariable(OpPtr update) : update(std::move(update)) {}
  std::string name() const override { return "UpdateVariable"; }
  Attributes attributes() const override { return joined({{"by", update->name()}}, update->attributes()); }
  void rules(Solver& s, Ports in, Ports out) const override;
  std::unique_ptr<Kernel> prepare(const Preparation& preparation) const override;

  const OpPtr update;
};

}  // namespace tract::ops
