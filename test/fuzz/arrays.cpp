// The readers of .npy and .npz files.
#include "core/tensor/npy.h"
#include "test/support/fuzz.h"

using namespace tract;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string bytes(data, data + size);
  // An archive's checksums stop most mutations, so its first stored array is also read by itself.
  if (const size_t start = bytes.find("\x93NUMPY"); start != bytes.npos)
    test::tolerate([&] { encode_npy(decode_npy(std::string_view(bytes).substr(start))); });
  test::tolerate([&] {
    const Npz npz(test::fuzz_folder().write("arrays.npz", bytes));
    for (size_t i = 0; i < npz.keys().size(); ++i) npz.read(i);
  });
  return 0;
}
