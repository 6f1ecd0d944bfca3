#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <complex>

#include "core/tensor/tensor.h"

namespace tract {

std::string element_text(const Tensor& tensor, int64_t index) {
  const Type type = tensor.type();
  if (type == Type::Variant) return "<handle>";
  if (type == Type::String) return fmt::format("{:?}", tensor.values<std::string>()[index]);
  Tensor element(type, {});
  copy_elements(element, 0, tensor, index, 1);
  if (type == Type::Bool) return element.values<bool>()[0] ? "true" : "false";
  if (type == Type::U64) return fmt::to_string(element.values<uint64_t>()[0]);
  if (type == Type::F64) return fmt::to_string(element.values<double>()[0]);
  if (is_float(type)) return fmt::to_string(float(element.doubles()[0]));
  if (!is_complex(type)) return fmt::to_string(element.ints()[0]);
  const std::complex<double> z = element.cast(Type::C128).values<std::complex<double>>()[0];
  return fmt::format("{:.7g}{:+.7g}i", z.real(), z.imag());
}

std::string values_text(const Tensor& tensor, int64_t limit) {
  std::string text;
  for (int64_t i = 0; i < std::min(limit, tensor.size()); ++i) text += (i ? ", " : "") + element_text(tensor, i);
  return tensor.size() > limit ? text + ", …" : text;
}

}  // namespace tract
