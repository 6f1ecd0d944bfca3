// The reader of ONNX files and its importers, up to a run.
#include "test/support/exercise.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  std::string bytes(data, data + size);
  if (size >= 2) tract::test::exercise(bytes.replace(0, 2, "\x08\x08"));
  return 0;
}
