#include "core/model/inputs/input_file.h"

#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/limits.h"
#include "core/base/text.h"
#include "core/media/picture.h"
#include "core/media/sound.h"
#include "core/model/inputs/described_input.h"
#include "core/model/inputs/media_input.h"
#include "core/model/real_numbers.h"
#include "core/tensor/npy.h"

namespace tract {
namespace {

using enum InputFile::Kind;

InputFile decode(std::string_view bytes, const Fact& fact, const MediaOptions& options) {
  if (bytes.starts_with("\x93NUMPY")) return {Array, decode_npy(bytes)};
  if (fact.type == Type::String) {
    require_memory(bytes.size(), "it");
    return {Bytes, Tensor::scalar(std::string(bytes)).reshaped(Shape(fact.rank().value_or(0), 1))};
  }
  const bool is_picture = media::picture_format(bytes).has_value();
  if (!is_picture && !media::is_wav(bytes)) {
    fail_with_hint("it is not an .npy array, a JPEG, PNG, GIF or BMP picture, or a WAV sound",
                   bytes.starts_with("PK") ? "give an .npz with --input-from-npz" : "convert it to one of those");
  }
  if (!is_real(fact.type.value_or(Type::F32))) fail("the input takes {}", fact.to_string());
  const auto [value, steps] = (is_picture ? convert_picture : convert_sound)(bytes, fact, options);
  return {is_picture ? Picture : Sound, value, join(steps, ", ")};
}

bool takes_real_numbers(std::optional<Type> type, const TensorMetadata& metadata) {
  return metadata.real_scale && type == metadata.real_scale->type;
}

// Where the user gives no range, the file's holds. Failing that, an 8-bit input takes the pixels' own levels.
MediaOptions with_pixel_range(MediaOptions options, const Fact& fact, const TensorMetadata& metadata) {
  if (options.pixel_range || !options.mean.empty() || !options.deviation.empty()) return options;
  if (takes_real_numbers(fact.type, metadata) && size_of(*fact.type) == 1 &&
      (!metadata.pixel_range || fact.type == Type::U8)) {
    options.pixel_range = real_range(*metadata.real_scale);
  } else {
    options.pixel_range = metadata.pixel_range;
  }
  return options;
}

}  // namespace

InputFile read_input_file(const std::string& path, const std::string& name, const Fact& fact,
                          const MediaOptions& options) {
  return read_input_file(path, name, fact, options, {});
}

InputFile read_input_file(const std::string& path, const std::string& name, const Fact& fact,
                          const MediaOptions& options, const TensorMetadata& metadata) {
  const FileBytes file = read_file(path);
  InputFile input{};
  try {
    input = decode(file.bytes, takes_real_numbers(fact.type, metadata) ? Fact(Type::F32, fact.shape) : fact,
                   with_pixel_range(options, fact, metadata));
  } catch (const UsageError&) {
    throw;
  } catch (const Error& error) {
    fail_with_hint(fmt::format("cannot read '{}': {}", path, error.what()), error.hint);
  } catch (const std::runtime_error& error) {
    fail("cannot read '{}': {}", path, error.what());
  }
  std::string step;
  input.value = convert_input(input.value, name, fact.type, metadata, &step);
  if (!step.empty()) input.note += (input.note.empty() ? "" : ", ") + step;
  if (!input.note.empty()) input.note = fmt::format("'{}' is '{}': {}", name, path, input.note);
  return input;
}

Tensor convert_input(const Tensor& value, const std::string& name, std::optional<Type> type,
                     const TensorMetadata& metadata, std::string* note) {
  if (!is_float(value.type()) || !takes_real_numbers(type, metadata)) return convert_input(value, name, type);
  if (note) *note = fmt::format("quantised to {}, which stands for {}", name_of(*type), describe(*metadata.real_scale));
  return quantised(value, *metadata.real_scale);
}

Tensor convert_input(const Tensor& value, const std::string& name, std::optional<Type> type) {
  const Type from = value.type(), to = type.value_or(from);
  if (from == to) return value;
  if (!is_plain(from) || !is_plain(to) || (is_complex(from) && !is_complex(to))) {
    fail("input '{}' takes {}, and {} cannot be converted to that", name, name_of(to), name_of(from));
  }
  Tensor converted = value.cast(to);
  if ((is_float(from) || is_complex(from)) && (is_float(to) || is_complex(to))) return converted;
  const std::vector<double> before = value.doubles(), after = converted.doubles();
  const Ints whole_before = value.ints(), whole_after = converted.ints();
  for (int64_t i = 0; i < value.size(); ++i) {
    if (before[i] == after[i] && whole_before[i] == whole_after[i]) continue;
    fail_with_hint(fmt::format("input '{}' takes {}, which cannot represent its value {}", name, name_of(to),
                               element_text(value, i)),
                   "check that the array is meant for this input");
  }
  return converted;
}

}  // namespace tract
