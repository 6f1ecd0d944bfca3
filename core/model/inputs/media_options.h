#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace tract {

/// How a picture or a sound becomes a tensor. docs/inputs.md describes each setting.
struct MediaOptions {
  enum class Fit { Stretch, Crop, Pad };
  struct Background {
    std::string name = "white";
    std::array<uint8_t, 3> rgb = {255, 255, 255};
  };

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

}  // namespace tract
