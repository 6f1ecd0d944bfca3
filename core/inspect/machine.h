#pragma once

#include <string>

namespace tract {

/// The processor's model, as the kernel names it.
std::string cpu_name();

/// The most memory that this process has held so far.
double peak_rss_mib();

}  // namespace tract
