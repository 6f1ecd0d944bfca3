#include "core/ops/math/einsum.h"

#include <algorithm>
#include <cstring>

#include "core/base/limits.h"
#include "core/ops/wide_type.h"

namespace tract::ops {
namespace {

constexpr size_t kNone = std::string::npos;

// The axes under an ellipsis are labelled 1, 2, 3... from the right.
bool broadcasts(char label) { return label <= kMaxRank; }

std::string with_ellipsis_of(std::string term, int64_t axes) {
  std::string labels;
  for (; axes > 0; --axes) labels += char(axes);
  return term.find('.') == kNone ? term : term.replace(term.find('.'), 1, labels);
}

std::map<char, Dim> label_sizes(const Einsum::Terms& terms, const Facts& in) {
  std::map<char, Dim> sizes;
  for (size_t i = 0; i < in.size(); ++i) {
    for (size_t axis = 0; axis < terms[i].size(); ++axis) {
      const Dim dim = in[i].dim(int64_t(axis));
      Dim& size = sizes.try_emplace(terms[i][axis], dim).first->second;
      if (broadcasts(terms[i][axis])) size = broadcast(size, dim);
    }
  }
  return sizes;
}

}  // namespace

Einsum::Einsum(std::string text) : equation(std::move(text)), written_(1) {
  const size_t arrow = equation.find("->");
  bool is_valid = arrow != kNone;
  for (size_t at = 0; at < equation.size() && is_valid; ++at) {
    const char c = equation[at];
    if (at == arrow || (c == ',' && at < arrow)) {
      written_.emplace_back();
      at += at == arrow;
    } else if (c == '.') {
      is_valid = equation.compare(at, 3, "...") == 0 && written_.back().find('.') == kNone;
      written_.back() += c;
      at += 2;
    } else if (c != ' ') {
      is_valid = c > ' ' && c <= '~' && !std::strchr(",->", c) && written_.back().size() <= kMaxRank;
      written_.back() += c;
    }
  }
  for (const char label : written_.back()) is_valid = is_valid && (label == '.' || equation.find(label) < arrow);
  if (!is_valid || written_.size() > 3) fail("'{}' is not an equation of one or two operands", equation);
}

std::optional<Einsum::Terms> Einsum::terms(const Facts& in) const {
  Terms terms;
  int64_t widest = 0;
  for (size_t i = 0; i + 1 < written_.size(); ++i) {
    const bool is_open = written_[i].find('.') != kNone;
    if (is_open && !in[i].shape) return std::nullopt;
    const int64_t axes = is_open ? *in[i].rank() + 1 - int64_t(written_[i].size()) : 0;
    widest = std::max(widest, axes);
    terms.push_back(with_ellipsis_of(written_[i], axes));
  }
  if (widest > 0 && written_.back().find('.') == kNone) fail("the result of '{}' lacks its '...'", equation);
  terms.push_back(with_ellipsis_of(written_.back(), widest));
  return terms;
}

void Einsum::rules(Solver& s, Ports in, Ports out) const {
  if (in.size() + 1 != written_.size()) fail("'{}' does not take {} operands", equation, in.size());
  s.require(out[0].type, is_number, "numbers");
  for (size_t i = 0; i < in.size(); ++i) s.equals(in[i].type, out[0].type);
  const Facts operands = in.facts();
  const std::optional<Terms> all = terms(operands);
  if (!all) return;
  std::map<char, DimRef> first_use;
  for (size_t i = 0; i < all->size(); ++i) {
    const Port port = i < in.size() ? in[i] : out[0];
    s.equals(port.rank, int64_t((*all)[i].size()));
    for (int64_t axis = 0; axis < *port->rank(); ++axis) {
      const char label = (*all)[i][axis];
      const auto [first, is_new] = first_use.try_emplace(label, port.shape[axis]);
      if (is_new) continue;
      const Dim size = first->second.get(), own = port->dim(axis);
      if (!broadcasts(label)) {
        s.equals(port.shape[axis], first->second);
      } else if (i == in.size()) {
        s.equals(port.shape[axis], label_sizes(*all, operands)[label]);
      } else if (always_differ(size, 1) && always_differ(own, 1)) {
        s.equals(port.shape[axis], first->second);
      }
    }
  }
}

void Einsum::eval(const Tensors& in, Tensors& out) const {
  Facts operands;
  for (const Tensor& tensor : in) operands.push_back(Fact::like(tensor));
  const Terms all = *terms(operands);
  // One loop per label. A missing second operand is a 1 that never moves.
  Shape loops;
  Ints steps[3];
  for (const auto& [label, size] : label_sizes(all, operands)) {
    loops.push_back(*size.integer());
    for (Ints& step : steps) step.push_back(0);
    for (size_t i = 0; i < all.size(); ++i) {
      const Shape& shape = i < in.size() ? in[i].shape() : out[0].shape();
      const Ints strides = broadcast_strides(shape, shape);
      for (size_t axis = 0; axis < shape.size(); ++axis) {
        if (all[i][axis] == label && shape[axis] > 1) steps[i < in.size() ? i : 2].back() += strides[axis];
      }
    }
  }
  visit_sum_type(out[0].type(), [&]<class T>(T) {
    const Widened<T> a(in[0]), b(in.size() > 1 ? in[1] : Tensor::scalar(1));
    Accumulator<T> c(out[0]);
    Ints index(loops.size());
    for (bool more = volume(loops) > 0; more; more = next_index(index, loops)) {
      int64_t at[3] = {};
      for (size_t loop = 0; loop < loops.size(); ++loop) {
        for (const int i : {0, 1, 2}) at[i] += index[loop] * steps[i][loop];
      }
      c[at[2]] += a[at[0]] * b[at[1]];
    }
    c.store();
  });
}

Dim Einsum::multiply_adds(const Facts& in, const Facts& /*out*/) const {
  if (in.size() != 2) return 0;
  const std::optional<Terms> all = terms(in);
  if (!all) return {};
  Dim total = 1;
  for (const auto& [label, size] : label_sizes(*all, in)) total = total * size;
  return total;
}

}  // namespace tract::ops
