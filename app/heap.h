#pragma once

namespace tract::app {

/// Makes the C heap take huge pages, since page faults would otherwise be a third of a short run.
void reserve_heap();

}  // namespace tract::app
