#include "core/kernels/threads.h"

namespace tract::kernels {

struct Threads::Pool {};

Threads::Threads(int count) : count_(count) {}
Threads::~Threads() = default;

void Threads::for_each(size_t tasks, FunctionRef<void(size_t, int)> body) {
  for (size_t task = 0; task < tasks; ++task) body(task, 0);
}

}  // namespace tract::kernels
