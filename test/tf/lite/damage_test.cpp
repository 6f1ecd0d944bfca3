#include <random>

#include "test/support/catch.h"
#include "test/support/exercise.h"
#include "test/tf/lite/answers.h"

namespace tract::test {

TEST_CASE("a truncated file is refused in one line") {
  const std::string& whole = recorded_models().back().bytes;
  for (size_t size = 8; size + 4 < whole.size(); size += 7) {
    CAPTURE(size);
    CHECK_THROWS_WITH(open_bytes(whole.substr(0, size)),
                      ContainsSubstring("'m.tflite'") && ContainsSubstring("truncated"));
  }
}

// TRACT_MUTATIONS raises the number of tries for each model.
TEST_CASE("a damaged file is refused or run, and nothing worse") {
  const char* asked = std::getenv("TRACT_MUTATIONS");
  const int tries = asked ? std::stoi(asked) : 6;
  std::mt19937 random(tries);
  int ran = 0, refused = 0;
  for (const RecordedModel& recorded : recorded_models()) {
    for (int attempt = 0; attempt < tries; ++attempt) {
      std::string bytes = recorded.bytes;
      // Most of a file is small numbers of 32 bits, so a new one tends to pass the verifier.
      const int32_t numbers[] = {0, 1, 2, 3, 4, 7, -1, -2, 1000, INT32_MAX, INT32_MIN};
      const size_t at = 8 + random() % (bytes.size() - 12);
      if (attempt % 3 == 0) bytes[at] = char(random() % 24);
      if (attempt % 3 != 0) std::memcpy(&bytes[at / 4 * 4], &numbers[random() % std::size(numbers)], sizeof(int32_t));
      CAPTURE(recorded.name, attempt, at);
      ++(exercise(bytes) ? ran : refused);
    }
  }
  CHECK(ran > 0);
  CHECK(refused > 0);
}

}  // namespace tract::test
