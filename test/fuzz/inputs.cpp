// The readers of all that is not a model: arrays, stream states, pictures, sound, labels and input specs.
#include "app/input_spec.h"
#include "app/media/labels.h"
#include "core/media/picture.h"
#include "core/media/sound.h"
#include "core/pulse/state_file.h"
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
  test::tolerate([&] { media::decode_picture(bytes, {.channels = int(size % 5)}); });
  test::tolerate([&] { media::jpeg_orientation(bytes); });
  test::tolerate([&] { media::decode_wav(bytes); });

  const std::string path = test::fuzz_folder().write("input", bytes);
  test::tolerate([&] { app::Labels(path, {}).for_classes(10); });
  test::tolerate([&] { read_state(path, {}); });
  test::tolerate([&] {
    const Npz npz(path);
    for (size_t i = 0; i < npz.keys().size(); ++i) npz.read(i);
  });
  return 0;
}
