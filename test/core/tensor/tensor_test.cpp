#include "core/tensor/tensor.h"

#include <cmath>

#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/option_scope.h"
#include "core/tensor/npy.h"
#include "test/support/catch.h"
#include "test/support/program.h"
#include "test/support/tensors.h"

using namespace tract;
using namespace tract::test;

namespace {

std::string npy(const std::string& dictionary, const std::string& data) {
  return std::string("\x93NUMPY\1\0", 8) + char(dictionary.size()) + '\0' + dictionary + data;
}

}  // namespace

TEST_CASE("every f16 survives a trip through f32") {
  Tensor bits(Type::U16, {1 << 16});
  for (int i = 0; i < 1 << 16; ++i) bits.mutable_values<uint16_t>()[i] = i;
  const Tensor halves = bits.reinterpreted(Type::F16, bits.shape());
  CHECK(difference(halves.cast(Type::F32).cast(Type::F16), halves, {0, 0}) == "");
}

TEST_CASE("narrow floats round to nearest, ties to even") {
  CHECK(floats({5}, {2049, 2051, 65519, 65520, 0x1p-25f}).cast(Type::F16).doubles() ==
        std::vector<double>{2048, 2052, 65504, INFINITY, 0});
  CHECK(floats({2}, {257, 259}).cast(Type::BF16).doubles() == std::vector<double>{256, 260});
}

TEST_CASE("casts truncate, wrap, and keep all 64 bits") {
  CHECK(floats({3}, {-1.9f, 2.9f, 0.5f}).cast(Type::I32).ints() == Ints{-1, 2, 0});
  CHECK(floats({3}, {0, 0.5f, NAN}).cast(Type::Bool).ints() == Ints{0, 1, 1});
  CHECK(ints({2}, {300, -1}).cast(Type::U8).ints() == Ints{44, 255});
  CHECK(Tensor::scalar<int64_t>(INT64_MAX - 1).cast(Type::U64).ints() == Ints{INT64_MAX - 1});
}

TEST_CASE("a tensor is refused before it is allocated") {
  CHECK_THROWS_WITH(Tensor(Type::F32, {1 << 30, 1 << 30}), ContainsSubstring("memory"));
  CHECK_THROWS_WITH(Tensor(Type::F32, {INT64_MAX, 4}), ContainsSubstring("too many elements"));
  CHECK_THROWS_WITH(Tensor(Type::F32, {-3}), ContainsSubstring("negative"));
  CHECK_THROWS_WITH(Tensor(Type::F32, Shape(kMaxRank + 1, 1)), ContainsSubstring("rank"));
}

TEST_CASE("an unaligned tensor in a file reads like any other") {
  const Scratch scratch;
  const Tensor values = floats({3}, {1, 2, 3});
  const FileBytes file =
      read_file(scratch.write("f", "x" + std::string(reinterpret_cast<const char*>(values.data()), 12)));
  const Tensor mapped = Tensor::in_file(Type::F32, {3}, file, 1);
  CHECK(mapped.values<float>()[2] == 3);
  CHECK(mapped == values);
  CHECK_THROWS_WITH(Tensor::in_file(Type::F32, {3}, file, 2), ContainsSubstring("truncated"));
}

TEST_CASE("an npz gives back what was written") {
  const Scratch scratch;
  const std::vector<NamedTensor> tensors = {{"a/b:1", random_tensor({2, 3}, 1)},
                                            {"größe", ints({}, {7}, Type::I64)},
                                            {"none", Tensor(Type::F16, {0, 2})},
                                            {"words", Tensor::of<std::string>({2}, {"", "abc"})}};
  write_npz(scratch.path("t.npz"), tensors);
  const Npz npz(scratch.path("t.npz"));
  REQUIRE(npz.keys().size() == tensors.size());
  for (size_t i = 0; i < tensors.size(); ++i) {
    CHECK(npz.keys()[i] == tensors[i].name);
    CHECK(npz.read(i) == tensors[i].tensor);
  }
}

TEST_CASE("npy is read in either byte order and axis order") {
  const std::string column_major("\0\1\0\4\0\2\0\5\0\3\0\6", 12);
  CHECK(decode_npy(npy("{'descr': '>i2', 'fortran_order': True, 'shape': (2, 3), }", column_major)) ==
        ints({2, 3}, {1, 2, 3, 4, 5, 6}, Type::I16));
  CHECK(decode_npy(npy("{'descr': '<U2', 'fortran_order': False, 'shape': (), }",
                       std::string("\xe9\0\0\0\0\0\0\0", 8))) == Tensor::scalar<std::string>("é"));
  CHECK_THROWS_WITH(decode_npy(npy("{'descr': '<f4', 'fortran_order': False, 'shape': (9,), }", "1234")),
                    ContainsSubstring("truncated"));
  CHECK_THROWS_WITH(decode_npy(npy("{'descr': '|O', 'fortran_order': False, 'shape': (1,), }", "")),
                    ContainsSubstring("pickled"));
}

TEST_CASE("closeness cannot hold by accident") {
  const auto holds = [](const std::vector<float>& got, const std::vector<float>& want) {
    return compare_tensors(floats({int64_t(got.size())}, got), floats({int64_t(want.size())}, want)).holds();
  };
  CHECK(holds({1, NAN, -INFINITY}, {1.0001f, NAN, -INFINITY}));
  CHECK(holds({}, {}));
  CHECK_FALSE(holds({0, 0}, {1e-9f, 2e-9f}));
  CHECK_FALSE(holds({2, -1e9f}, {1, -1e9f}));
  CHECK_FALSE(holds({2, -INFINITY}, {1, -INFINITY}));
  CHECK_FALSE(holds({NAN}, {1}));
  CHECK_FALSE(holds({1}, {NAN}));
  CHECK_FALSE(holds({INFINITY}, {-INFINITY}));
  CHECK_FALSE(holds({1}, {1, 1}));
  CHECK_FALSE(compare_tensors(Tensor::scalar<int64_t>(INT64_MAX), Tensor::scalar<int64_t>(INT64_MAX - 1)).holds());
}

TEST_CASE("a failed write leaves nothing behind") {
  const Scratch scratch;
  CHECK_THROWS_WITH(write_file(scratch.path("missing/f"), "x"), ContainsSubstring("missing/f"));
  CHECK_THROWS_WITH(write_file("/dev/full", "x"), ContainsSubstring("No space"));
}

TEST_CASE("copied text counts against the memory limit") {
  const Tensor text = Tensor::scalar(std::string(1000, 'a'));
  const OptionScope scope({.memory = MemoryBudget(1 << 20)});
  Tensor copies(Type::String, {2000});
  const auto fill = [&](int64_t count) {
    for (int64_t i = 0; i < count; ++i) copy_elements(copies, i, text, 0, 1);
  };
  for (int repeat = 0; repeat < 4; ++repeat) CHECK_NOTHROW(fill(500));
  CHECK_THROWS_WITH(fill(2000), ContainsSubstring("a string needs"));
}

TEST_CASE("an npy string with a code past Unicode is an error") {
  std::string bytes = encode_npy(Tensor::scalar<uint32_t>(0x110000));
  bytes.replace(bytes.find("<u4"), 3, "<U1");
  CHECK_THROWS_AS(decode_npy(bytes), Error);
}
