// The forms in which ops are written, where TensorFlow would fail on the plainest one.
#include "core/base/error.h"
#include "core/base/files.h"
#include "test/core/passes/sketch.h"
#include "test/support/catch.h"
#include "test/support/tensors.h"
#include "tf/graph/export/size_limit.h"

using namespace tract;
using namespace tract::test;

TEST_CASE("a depthwise convolution's padding is written as a Pad") {
  Sketch s;
  s.fetch(conv(pad(s.input({1, 4, 4, 2}), {0, 0, 0, 1, 0, 1, 0, 0}), {3, 3, 2, 1}, {}, true));
  REQUIRE(op_names(decluttered(s.graph)) == "DepthwiseConv");
  CHECK(op_names(exported_and_reloaded(decluttered(s.graph), false)) == "Pad DepthwiseConv");
  CHECK(stages_differ(s.graph, s.values) == "");
}

TEST_CASE("a grouped 3-D convolution is written group by group") {
  Sketch s;
  s.fetch(conv(s.input({1, 3, 3, 3, 4}), {2, 2, 2, 2, 6}, same_window(3)));
  CHECK(op_names(decluttered(exported_and_reloaded(s.graph, false))) == "Split Conv Conv Concat");
  CHECK(stages_differ(s.graph, s.values) == "");
}

TEST_CASE("weights that no GraphDef holds are refused, unless they are equal or unused") {
  // The weights overlap, so that 2.5 GiB of them take 4 MiB.
  constexpr int64_t kElements = 1 << 20, kCount = 640;
  const auto noise = std::make_shared<const Tensor>(random_tensor({kElements + kCount}, 1));
  const FileBytes file{{reinterpret_cast<const char*>(noise->data()), noise->byte_size()}, noise};
  const auto check_size = [&](int64_t count, int64_t spacing, bool are_used, Encoding encoding) {
    Sketch s;
    const Term x = s.input({1});
    for (int64_t i = 0; i < count; ++i) {
      const Outlet weights = s.builder.constant(Tensor::in_file(Type::F32, {kElements}, file, i * spacing * 4));
      s.fetch(x * s.wrap(are_used ? weights : ops::slice(s.builder, weights, 0, 0, 2)));
    }
    tf::require_writable(s.graph, encoding);
  };
  CHECK_THROWS_AS(check_size(kCount, 1, true, Encoding::Binary), Error);
  CHECK_THROWS_AS(check_size(kCount / 4, 1, true, Encoding::Text), Error);
  CHECK_NOTHROW(check_size(kCount / 4, 1, true, Encoding::Binary));
  CHECK_NOTHROW(check_size(kCount, 0, true, Encoding::Binary));
  CHECK_NOTHROW(check_size(kCount, 1, false, Encoding::Binary));
}
