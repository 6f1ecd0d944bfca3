#pragma once

#include <array>

#include "app/flags.h"

namespace tract::app {

/// How `-i name:@FILE` turns a picture or a sound into a tensor.
struct MediaOptions {
  enum class Fit { Stretch, Crop, Pad };
  struct Background {
    std::string name = "white";
    std::array<uint8_t, 3> rgb = {255, 255, 255};
  };

  void declare(Flags& flags);
  /// Refuses the options of a kind of file that no input is given.
  void require_used(bool has_picture, bool has_sound) const;

  std::optional<Fit> fit;
  /// What shows through the clear parts of a picture.
  std::optional<Background> background;
  bool antialias = false, bgr = false;
  std::optional<std::pair<double, double>> pixel_range;
  /// One number, or one per channel.
  std::vector<double> mean, deviation;
  std::optional<int64_t> sample_rate;
};

/// "LO..HI", in either order.
std::pair<double, double> parse_span(std::string_view text);

}  // namespace tract::app
