#pragma once

#include <cstddef>

namespace tract::test {

/// How often this thread has called `new`, which every tensor and container does.
size_t allocation_count();

}  // namespace tract::test
