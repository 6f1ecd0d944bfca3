// A stream that resumes from a state. The input is tried as a file, and as a list of edits to a sound state.
#include <span>

#include "core/pulse/state_file.h"
#include "test/support/fuzz.h"
#include "test/support/tensors.h"
#include "tract/tract.h"

using namespace tract;

namespace {

const Streamable& listener() {
  static const Streamable pulsed = [] {
    Model model = Model::load(test::source_path("docs/examples/listener.pb"));
    return model.set_input(model.inputs()[0].name, {Type::F32, Dims{Dim::symbol("S")}}).pulse(160);
  }();
  return pulsed;
}

Tensors samples(int64_t count) { return {test::random_tensor({count}, 1)}; }

FrozenState sound_state() {
  StreamContext stream = listener().start();
  stream.push(samples(1000));
  return stream.freeze();
}

constexpr size_t kEditSize = 4;

void edit(FrozenState& state, std::span<const uint8_t> bytes) {
  const uint8_t kind = bytes[1] % 8, where = bytes[2], value = bytes[3];
  const auto entry = std::next(state.begin(), bytes[0] % std::ssize(state));
  Tensor& tensor = entry->second;
  Shape shape = tensor.shape();
  if (kind == 0) {
    state.erase(entry);
  } else if (kind == 1) {
    tensor = tensor.cast(std::array{Type::Bool, Type::U8, Type::I32, Type::I64, Type::U64, Type::F64}[value % 6]);
  } else if (kind == 2) {
    where < shape.size() ? void(shape[where] = value) : shape.push_back(value % 3);
    tensor = Tensor::zeros(tensor.type(), shape);
  } else if (tensor.size() > 0) {
    tensor = tensor.clone();
    tensor.mutable_data()[where % tensor.byte_size()] = std::byte(tensor.type() == Type::Bool ? value % 2 : value);
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const FrozenState sound = sound_state();
  test::tolerate([&] { read_state(test::fuzz_folder().write("state.npz", {data, data + size}), {}); });
  test::tolerate([&] {
    FrozenState state = sound;
    for (std::span rest(data, std::min<size_t>(size, 64)); rest.size() >= kEditSize && !state.empty();
         rest = rest.subspan(kEditSize))
      edit(state, rest);
    StreamContext stream = listener().start();
    stream.thaw(state);
    stream.push(samples(200));
    stream.freeze();
    stream.flush();
  });
  return 0;
}
