#include "tf/lite/file/shown_attributes.h"

#include <flatbuffers/reflection_generated.h>

#include <algorithm>

#include "core/base/error.h"
#include "proto/tflite_bfbs_generated.h"
#include "tf/lite/file/custom_options.h"

namespace tract::lite {
namespace {

using Shown = std::vector<ShownAttribute>;

// The schema describes itself, so every table of options is shown by the same code.
const reflection::Schema& schema() {
  // The generated array is not aligned.
  static const std::string aligned(fb::ModelBinarySchema().begin(), fb::ModelBinarySchema().end());
  return *reflection::GetSchema(aligned.data());
}

template <class T>
const flatbuffers::Vector<T>* vector_field(const flatbuffers::Table& table, const reflection::Field& field) {
  return table.GetPointer<const flatbuffers::Vector<T>*>(field.offset());
}

AttributeValue field_value(const flatbuffers::Table& table, const reflection::Field& field) {
  const auto integer = [&]<class T>(T) { return table.GetField<T>(field.offset(), T(field.default_integer())); };
  switch (field.type()->base_type()) {
    case reflection::Bool: return integer(uint8_t()) != 0;
    case reflection::Int: return integer(int32_t());
    case reflection::Long: return integer(int64_t());
    case reflection::Float: return table.GetField<float>(field.offset(), 0);
    case reflection::String: return text_of(table.GetPointer<const flatbuffers::String*>(field.offset()));
    case reflection::Vector:
      if (field.type()->element() == reflection::Float) return numbers_of<float>(vector_field<float>(table, field));
      if (field.type()->element() == reflection::Long) return numbers_of(vector_field<int64_t>(table, field));
      return numbers_of(vector_field<int32_t>(table, field));
    default: {
      const int8_t number = integer(int8_t());
      const auto* named = schema().enums()->Get(field.type()->index())->values()->LookupByKey(int64_t{number});
      return named ? AttributeValue(text_of(named->name())) : AttributeValue(number);
    }
  }
}

bool is_routine(std::string_view name, const std::string& text) {
  if (name == "values_count" || name == "num" || name == "num_splits" || name == "asymmetric_quantize_inputs")
    return true;
  const bool is_factor = name.starts_with("stride") || name.starts_with("dilation") || name == "depth_multiplier";
  if (is_factor || name == "beta") return text == "1";
  return text.empty() || (text == "0" && name != "axis") || text == "false" || text == "NONE" || text == "DEFAULT";
}

void add_options(Shown& shown, const char* type, const void* table) {
  const reflection::Object* object = schema().objects()->LookupByKey(fmt::format("tract.lite.fb.{}", type).c_str());
  if (!table || !object) return;
  std::vector<const reflection::Field*> fields = tables_of(object->fields());
  std::ranges::sort(fields, {}, &reflection::Field::id);
  for (const reflection::Field* field : fields) {
    if (field->deprecated()) continue;
    const AttributeValue value = field_value(*static_cast<const flatbuffers::Table*>(table), *field);
    shown.push_back({field->name()->str(), value, is_routine(text_of(field->name()), value.text())});
  }
}

void add_quantisation(Shown& shown, const fb::Tensor& tensor, const std::string& suffix) {
  const fb::QuantizationParameters& stored = or_defaults(tensor.quantization());
  if (const auto* blocks = stored.details_as_BlockwiseQuantization())
    shown.push_back({"block_size" + suffix, blocks->block_size()});
  const std::vector<float> scales = numbers_of<float>(stored.scale());
  const Ints zero_points = numbers_of(stored.zero_point());
  if (scales.empty()) return;
  const auto is_first = [&](int64_t zero_point) { return zero_point == zero_points[0]; };
  shown.push_back({"scale" + suffix, scales.size() == 1 ? AttributeValue(scales[0]) : AttributeValue(scales)});
  shown.push_back({"zero_point" + suffix, std::ranges::all_of(zero_points, is_first)
                                              ? AttributeValue(zero_points.empty() ? 0 : zero_points[0])
                                              : AttributeValue(zero_points)});
  if (scales.size() > 1) shown.push_back({"quantized_dimension" + suffix, stored.quantized_dimension()});
}

}  // namespace

std::vector<ShownAttribute> shown_attributes(const Subgraph& subgraph, const LiteNode& node) {
  Shown shown;
  if (const fb::Operator* op = node.stored) {
    add_options(shown, fb::EnumNameBuiltinOptions(op->builtin_options_type()), op->builtin_options());
    add_options(shown, fb::EnumNameBuiltinOptions2(op->builtin_options_2_type()), op->builtin_options_2());
    for (const auto& [name, value] : CustomOptions(subgraph.container.custom_options(*op)).entries)
      shown.push_back({name, value});
  }
  for (size_t port = 0; port < node.tensors.size(); ++port) {
    const fb::Tensor& tensor = tensor_at(subgraph.stored, node.tensors[port]);
    add_quantisation(shown, tensor, port == 0 ? "" : fmt::format(":{}", port));
    if (tensor.sparsity()) shown.push_back({"sparse", true});
    if (tensor.type() >= fb::TensorType::INT4 && tensor.type() != fb::TensorType::BFLOAT16)
      shown.push_back({"stored_as", fb::EnumNameTensorType(tensor.type())});
  }
  return shown;
}

}  // namespace tract::lite
