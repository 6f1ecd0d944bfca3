// The reader of TFLite files and its importers, up to a run.
#include "test/support/exercise.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  std::string bytes(data, data + size);
  if (size >= 8) tract::test::exercise(bytes.replace(4, 4, "TFL3"));
  return 0;
}
