#pragma once

#include "app/cli/command.h"
#include "tract/check.h"

// One tensor's comparison, as the reports of all commands give it.
namespace tract::app {

/// "cosine 0.9998, SQNR 33.9 dB".
std::string similarity_text(const Similarity& similarity);
void add_similarity(Json& object, const Similarity& similarity);
void add_agreement(Json& object, const Agreement& agreement);

/// "largest error 1e-07 (atol 3e-05, rtol 0.0005)", with what is off and what rounding noise explains.
std::string comparison_text(const Comparison& comparison);
void add_comparison(Json& object, const Comparison& comparison);

}  // namespace tract::app
