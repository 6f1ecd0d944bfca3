#include "app/cli/version.h"

namespace tract::app {

std::string_view version() { return TRACT_VERSION; }

}  // namespace tract::app
