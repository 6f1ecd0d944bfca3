// A complex number is a last axis of size 2 in ONNX, and a real one a last axis of size 1.
#include <numbers>

#include "core/ops/math/complex.h"
#include "core/ops/signal/fourier.h"
#include "onnx/ops/families.h"
#include "onnx/ops/formulas.h"

namespace tract::onnx {
namespace {

using enum BinaryFn;
using enum UnaryFn;
using ops::FftKind;

bool holds_reals(const Import& node, const Term& pairs) {
  if (!pairs.fact().dim(-1).is_known()) node.await_shapes();
  return pairs.dim(-1) == 1;
}

Term as_complex(const Term& pairs) { return pairs.at(-1, 0).then(ops::make_complex(), {pairs.at(-1, 1)}); }

Term as_pairs(const Term& z) {
  return stack({z.then(ops::complex_part(ops::ComplexPart::Real)), z.then(ops::complex_part(ops::ComplexPart::Imag))},
               -1);
}

// Cut or padded with zeros along the last axis.
Term with_length(const Term& x, const Term& length) {
  std::vector<Operand> margins(2 * size_t(x.rank()), 0);
  margins.back() = (length - x.size(-1)).apply(Maximum, 0);
  return padded(x, margins).slice(-1, 0, length);
}

// Along the last axis of real or complex rows.
Term transformed(const Term& rows, bool is_inverse, bool is_one_sided) {
  const bool is_real = !is_complex(rows.type());
  if (is_real && is_one_sided)
    return rows.then(ops::fourier(FftKind::RealForward, 1), {rows.shape().slice(0, -1, kToTheEnd)});
  if (is_one_sided) fail("a one-sided transform needs a real signal");
  const Term z = is_real ? rows.then(ops::make_complex(), {rows.constant(0)}) : rows;
  return z.then(ops::fourier(is_inverse ? FftKind::Inverse : FftKind::Forward, 1));
}

Terms import_dft(Import& node) {
  const Term x = node.input(0);
  const std::optional<Term> given_length = node.optional_input(1), given_axis = node.ints_in(2, "axis");
  const int axis = x.axis(given_axis ? given_axis->integer() : node.opset < 20 ? 1 : -2);
  const bool is_inverse = node.attrs.flag("inverse"), is_one_sided = node.attrs.flag("onesided");
  const Term rows = (holds_reals(node, x) ? x.squeeze(-1) : as_complex(x)).move_axis(axis, -1);
  const std::optional<Term> length =
      given_length ? std::optional(given_length->scalar().cast(Type::I64)) : std::nullopt;
  if (is_inverse && is_one_sided) {
    const Term samples = length ? *length : (rows.size(-1) - 1) * 2;
    const Term signal =
        with_length(rows, samples / 2 + 1).then(ops::fourier(FftKind::RealInverse, 1), {samples.unsqueeze(0)});
    return {signal.move_axis(-1, axis).unsqueeze(-1)};
  }
  return {
      as_pairs(transformed(length ? with_length(rows, *length) : rows, is_inverse, is_one_sided).move_axis(-1, axis))};
}

Terms import_stft(Import& node) {
  const Term x = node.input(0), step = node.input(1).scalar().cast(Type::I64);
  const std::optional<Term> window = node.optional_input(2), given_length = node.optional_input(3);
  if (!window && !given_length) fail("it has neither a window nor a frame length");
  const Term length = given_length ? given_length->scalar().cast(Type::I64) : window->size(0);
  // ONNX Runtime also takes a real signal with no last axis.
  const Term signal = x.rank() == 2 ? x : holds_reals(node, x) ? x.squeeze(-1) : as_complex(x);
  const Term starts = count_up_to((signal.size(1) - length).apply(FloorDiv, step) + 1) * step;
  Term frames = signal.gather(starts.unsqueeze(1) + count_up_to(length), 1);
  if (window) frames = frames * window->cast(frames.type());
  return {as_pairs(transformed(frames, false, node.attrs.flag("onesided", true)))};
}

Type output_type(const Import& node) { return node.attrs.type("output_datatype").value_or(Type::F32); }

// a - b cos(t) + c cos(2t)
Terms cosine_window(const Import& node, double a, double b, double c) {
  const Term size = node.input(0).scalar().cast(Type::I64);
  const Term period = (node.attrs.flag("periodic", true) ? size : size - 1).cast(Type::F64);
  const Term angle = count_up_to(size).cast(Type::F64) * (2 * std::numbers::pi) / period;
  return {(a - angle.apply(Cos) * b + (angle * 2).apply(Cos) * c).cast(output_type(node))};
}

Terms import_hamming_window(Import& node) {
  if (node.opset < 29) return cosine_window(node, 25. / 46, 21. / 46, 0);
  return cosine_window(node, node.attrs.real("alpha", 0.54F), node.attrs.real("beta", 0.46F), 0);
}

// Triangles whose corners are whole bins, equally spaced in mels.
Terms import_mel_weight_matrix(Import& node) {
  const auto number = [&](size_t slot) { return node.input(slot).scalar().cast(Type::F64); };
  const auto mels = [](const Term& hertz) { return (hertz / 700).apply(Log1p); };
  const Term corners = node.input(0).scalar().cast(Type::I64) + 2, lowest = mels(number(3));
  const Term spaced =
      count_up_to(corners).cast(Type::F64) * ((mels(number(4)) - lowest) / corners.cast(Type::F64)) + lowest;
  const Term corner_bins = ((number(1) + 1) * (spaced.apply(Expm1) * 700) / number(2)).apply(Floor);
  const Term low = corner_bins.slice(0, 0, -2), centre = corner_bins.slice(0, 1, -1),
             high = corner_bins.slice(0, 2, kToTheEnd);
  const Term bin = count_up_to(node.input(1).scalar().cast(Type::I64) / 2 + 1).cast(Type::F64).unsqueeze(1);
  const Term slope =
      bin.apply(Less, centre)
          .select((bin - low).apply(DivNoNan, centre - low), (high - bin).apply(DivNoNan, high - centre));
  return {bin.apply(Equal, centre).select(1, slope.apply(Maximum, 0)).cast(output_type(node))};
}

}  // namespace

void register_signals(Registry& r) {
  r.add("DFT", import_dft);
  r.add("STFT", import_stft);
  r.add("HannWindow", [](Import& node) { return cosine_window(node, 0.5, 0.5, 0); }).changes_type();
  r.add("HammingWindow", import_hamming_window).changes_type();
  r.add("BlackmanWindow", [](Import& node) { return cosine_window(node, 0.42, 0.5, 0.08); }).changes_type();
  r.add("MelWeightMatrix", import_mel_weight_matrix).changes_type();
}

}  // namespace tract::onnx
