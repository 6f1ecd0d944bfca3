#include "core/model/inputs/input_file.h"

#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/limits.h"
#include "core/base/text.h"
#include "core/media/picture.h"
#include "core/media/sound.h"
#include "core/model/inputs/media_input.h"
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

}  // namespace

InputFile read_input_file(const std::string& path, const std::string& name, const Fact& fact,
                          const MediaOptions& options) {
  const FileBytes file = read_file(path);
  InputFile input{};
  try {
    input = decode(file.bytes, fact, options);
  } catch (const UsageError&) {
    throw;
  } catch (const Error& error) {
    fail_with_hint(fmt::format("cannot read '{}': {}", path, error.what()), error.hint);
  } catch (const std::runtime_error& error) {
    fail("cannot read '{}': {}", path, error.what());
  }
  input.value = convert_input(input.value, name, fact.type);
  if (!input.note.empty()) input.note = fmt::format("'{}' is '{}': {}", name, path, input.note);
  return input;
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
