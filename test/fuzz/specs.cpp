// What people type: dims, input specs and label files.
#include "core/inspect/outputs/labels.h"
#include "core/model/inputs/input_spec.h"
#include "test/support/fuzz.h"

using namespace tract;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string text(data, data + size);
  test::tolerate([&] {
    const Dim dim = Dim::parse(text);
    dim.to_string();
    dim.is_at_least(1);
    for (const std::string& symbol : dim.symbols()) dim.substitute(symbol, dim).bind({{symbol, INT32_MAX}});
  });
  test::tolerate([&] {
    const InputSpec spec = parse_input_spec(text);
    spec.fact.to_string();
    if (spec.values) parse_values(*spec.values, spec.fact);
  });
  test::tolerate([&] { Labels(test::fuzz_folder().write("labels", text), {}).for_classes(10); });
  return 0;
}
