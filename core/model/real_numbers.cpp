#include "core/model/real_numbers.h"

#include "core/graph/infer.h"
#include "core/model/model.h"
#include "core/ops/quant/quantize.h"

namespace tract {

Tensor quantised(const Tensor& reals, const RealScale& scale) {
  const Tensor zero_point = Tensor::filled(scale.type, {}, double(scale.zero_point));
  return evaluate(ops::Quantize(ops::Ties::AwayFromZero),
                  {reals.cast(Type::F32), Tensor::scalar(scale.scale), zero_point})[0];
}

std::pair<double, double> real_range(const RealScale& scale) {
  const auto [least, greatest] = ops::integer_range(scale.type);
  return {double(least - scale.zero_point) * scale.scale, double(greatest - scale.zero_point) * scale.scale};
}

std::string describe(const RealScale& scale) {
  if (scale.zero_point == 0) return fmt::format("q * {}", scale.scale);
  return fmt::format("(q {} {}) * {}", scale.zero_point < 0 ? '+' : '-', std::abs(scale.zero_point), scale.scale);
}

void dequantise_outputs(Model& model) {
  std::vector<NamedOutlet> outputs = model.graph.outputs();
  const std::vector<TensorId> ids = model.output_ids();
  bool has_any = false;
  for (size_t i = 0; i < outputs.size(); ++i) {
    const std::optional<RealScale> scale = model.file->metadata(ids[i]).real_scale;
    if (!scale) continue;
    GraphBuilder builder(model.graph);
    builder.name = outputs[i].name;
    outputs[i].outlet = ops::dequantize(builder, outputs[i].outlet,
                                        ops::Quantisation::per_tensor(scale->type, scale->scale, scale->zero_point));
    has_any = true;
  }
  if (!has_any) fail<UsageError>("--dequantize has no effect, as no output is quantised");
  model.graph.set_outputs(std::move(outputs));
}

std::vector<std::string> quantised_output_notes(const Model& model) {
  std::vector<std::string> notes;
  for (const auto& [name, outlet] : model.graph.outputs()) {
    if (!is_integer(model.graph.fact(outlet).type.value_or(Type::F32))) continue;
    if (const std::optional<RealScale> scale = model.file->metadata(*find_output(*model.file, name)).real_scale)
      notes.push_back(fmt::format("'{}' is quantised, and stands for {} (see --dequantize)", name, describe(*scale)));
  }
  return notes;
}

}  // namespace tract
