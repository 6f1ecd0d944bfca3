#include "core/model/inputs/media_options.h"

#include "core/base/error.h"

namespace tract {

void MediaOptions::require_used(bool has_picture, bool has_sound) const {
  const char* unused = pixel_range          ? "--pixel-range"
                       : !mean.empty()      ? "--mean"
                       : !deviation.empty() ? "--std"
                       : bgr                ? "--bgr"
                       : fit                ? "--fit"
                       : background         ? "--background"
                       : antialias          ? "--antialias"
                                            : nullptr;
  const std::string hint = "it applies to -i NAME:@FILE for an input of numbers; a string input gets the file's bytes";
  if (unused && !has_picture)
    fail_with_hint<UsageError>(fmt::format("{} has no effect, as no picture is decoded", unused), hint);
  if (sample_rate && !has_sound)
    fail_with_hint<UsageError>("--sample-rate has no effect, as no sound is decoded", hint);
}

}  // namespace tract
