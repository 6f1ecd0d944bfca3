#include "app/input_file.h"

#include "core/base/error.h"
#include "core/base/files.h"
#include "core/tensor/npy.h"

namespace tract::app {

Tensor read_input_file(const std::string& path, const std::string& name, const Fact& fact) {
  const FileBytes file = read_file(path);
  Tensor value;
  try {
    value = decode_npy(file.bytes);
  } catch (const std::runtime_error& error) {
    fail("cannot read '{}': {}", path, error.what());
  }
  return convert_input(value, name, fact.type);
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

}  // namespace tract::app
