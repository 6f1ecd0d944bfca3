#include "core/control/assertion.h"

#include <algorithm>

namespace tract::ops {

void Assert::rules(Solver& s, Ports in, Ports /*out*/) const {
  s.equals(in[0].type, Type::Bool);
  s.equals(in[0]->size(), 1, "condition");
}

void Assert::eval(const Tensors& in, Tensors& /*out*/) const {
  if (in[0].values<bool>()[0]) return;
  constexpr int64_t kMaxShown = 100;
  std::string data;
  for (size_t i = 1; i < in.size(); ++i) {
    data += fmt::format(" [{}]", values_text(in[i], shown < 0 ? kMaxShown : std::clamp<int64_t>(shown, 1, kMaxShown)));
  }
  fail("the model's own assertion fails{}{}", data.empty() ? "" : ":", data);
}

}  // namespace tract::ops
