// The readers of .npy and .npz files, and of dims and input specs.
#include "app/input_spec.h"
#include "core/tensor/npy.h"
#include "test/support/fuzz.h"

using namespace tract;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string bytes(data, data + size);
  test::tolerate([&] { encode_npy(decode_npy(bytes)); });
  test::tolerate([&] {
    const app::InputSpec spec = app::parse_input_spec(bytes);
    spec.fact.to_string();
    if (spec.values) app::parse_values(*spec.values, spec.fact);
  });
  test::tolerate([&] {
    const Npz npz(test::fuzz_folder().write("input.npz", bytes));
    for (size_t i = 0; i < npz.keys().size(); ++i) npz.read(i);
  });
  return 0;
}
