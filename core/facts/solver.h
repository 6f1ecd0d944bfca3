#pragma once

#include <span>
#include <string_view>

#include "core/base/error.h"
#include "core/facts/fact.h"

namespace tract {

// An op's rules are run again and again until they teach nothing new. So each `equals` works both ways, and a
// rule that waits on a fact is a plain `if`.

enum class Part : uint8_t { Type, Rank, Axis, Element, Value };

/// One part of a fact, such as its third dim.
struct FactPart {
  Fact* fact = nullptr;
  Part part = Part::Type;
  int64_t index = 0;
};

/// A rank, a dim or an element. While the rank or the size is unknown it stays unknown and learns nothing.
struct DimRef : FactPart {
  Dim get() const;
};

struct TypeRef {
  Fact* fact;
  std::optional<Type> get() const { return fact->type; }
};

struct ShapeRef {
  Fact* fact;
  /// A negative axis counts from the end.
  DimRef operator[](int64_t axis) const { return {{fact, Part::Axis, axis}}; }
  const std::optional<Dims>& get() const { return fact->shape; }
};

struct ValueRef {
  Fact* fact;
  /// By row-major position.
  DimRef operator[](int64_t index) const { return {{fact, Part::Element, index}}; }
  const Tensor& get() const { return fact->value; }
};

/// An op's input or output, as rules name it. `port->` reads what is known so far.
struct Port {
  explicit Port(Fact* fact) : type{fact}, rank{{fact, Part::Rank}}, shape{fact}, value{fact} {}
  const Fact& operator*() const { return *type.fact; }
  const Fact* operator->() const { return type.fact; }

  TypeRef type;
  DimRef rank;
  ShapeRef shape;
  ValueRef value;
};

class Ports {
 public:
  explicit Ports(std::span<Fact* const> facts) : facts_(facts) {}
  size_t size() const { return facts_.size(); }
  Port operator[](size_t index) const { return Port(index < size() ? facts_[index] : refuse_missing()); }
  Port back() const { return (*this)[size() - 1]; }
  /// Copies of what is known so far.
  Facts facts() const;

 private:
  [[noreturn]] Fact* refuse_missing() const;

  std::span<Fact* const> facts_;
};

/// A sum of ranks, dims and elements with integer weights. An equation is solved for its only unknown term.
class Linear {
 public:
  Linear(int64_t constant) : constant_(constant) {}
  Linear(Dim constant) : constant_(std::move(constant)) {}
  Linear(DimRef ref);
  ~Linear();

  Linear& add(const Linear& other, int64_t weight = 1);

 private:
  friend class Solver;
  struct Term {
    DimRef ref;
    int64_t weight;
  };
  Dim constant_;
  std::vector<Term> terms_;
};

Linear operator+(const Linear& a, const Linear& b);
Linear operator-(const Linear& a, const Linear& b);
Linear operator*(DimRef a, int64_t weight);

/// Two facts that cannot both hold.
class Conflict : public Error {
 public:
  using Error::Error;
  std::string message() const override;
  /// The parts that disagree, where the solver knows them. They point into the facts that it was given.
  std::vector<FactPart> sides;
};

class Solver {
 public:
  /// A part that became known, and the part that it was copied or worked out from, if there is just one.
  struct Lesson {
    FactPart learnt, source;
  };

  /// Lessons are always counted, and kept only on request.
  explicit Solver(bool keeps_lessons = false);
  ~Solver();

  // `what` names the quantity in a Conflict: "input channels".
  void equals(TypeRef a, TypeRef b);
  void equals(TypeRef a, Type b);
  void equals(const Linear& a, const Linear& b, std::string_view what = {});
  void equals(DimRef a, DimRef b, std::string_view what = {});
  void equals(DimRef a, const Dim& b, std::string_view what = {});
  void equals(ShapeRef a, ShapeRef b);
  void equals(ShapeRef a, const Dims& b);
  /// `a` is the vector of the dims of `b`.
  void equals(ValueRef a, ShapeRef b);
  /// Once the type and the shape of `a` are known. Does nothing for a large tensor or one that is not of integers.
  void equals(ValueRef a, const Dims& elements);
  void equals(ValueRef a, const Tensor& b);
  /// Everything: type, shape and value.
  void equals(const Port& a, const Port& b);
  /// All that `fact` says holds of `a`.
  void equals(const Port& a, const Fact& fact);

  /// The same type and shape.
  void alike(const Port& a, const Port& b);
  /// `out` is the broadcast of `inputs`, leaving out the last `skipped` axes of each.
  void broadcasts(ShapeRef out, const std::vector<ShapeRef>& inputs, int skipped = 0);
  /// `require(in[0].type, is_float, "a float type")`.
  void require(TypeRef type, bool (*accepts)(Type), std::string_view description);
  void require_rank(const Port& port, int at_least);

  size_t lesson_count() const { return lesson_count_; }
  const std::vector<Lesson>& lessons() const { return lessons_; }
  void clear() {
    lesson_count_ = 0;
    lessons_.clear();
  }

 private:
  void learn(DimRef ref, const Dim& value, FactPart source);
  void note(FactPart learnt, FactPart source = {});

  bool keeps_lessons_;
  size_t lesson_count_ = 0;
  std::vector<Lesson> lessons_;
};

}  // namespace tract
