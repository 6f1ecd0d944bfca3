#include "app/cli/media_flags.h"

#include <algorithm>
#include <cmath>

#include "tract/text.h"

namespace tract::app {
namespace {

std::vector<double> parse_reals(const std::string& text) {
  std::vector<double> numbers;
  for (const std::string& part : split(text, ',')) numbers.push_back(parse_real(part));
  if (!std::ranges::all_of(numbers, [](double x) { return std::isfinite(x); }))
    fail<UsageError>("'{}' is not finite", text);
  return numbers;
}

MediaOptions::Fit parse_fit(const std::string& text) {
  using enum MediaOptions::Fit;
  if (text != "stretch" && text != "crop" && text != "pad") fail<UsageError>("'{}' is not stretch, crop or pad", text);
  return text == "crop" ? Crop : text == "pad" ? Pad : Stretch;
}

MediaOptions::Background parse_background(const std::string& text) {
  if (text == "white") return {};
  if (text == "black") return {text, {0, 0, 0}};
  if (text == "grey" || text == "gray") return {text, {128, 128, 128}};
  const std::string digits = text.substr(text.starts_with('#'));
  if (digits.size() == 6 && digits.find_first_not_of("0123456789abcdefABCDEF") == digits.npos) {
    const int code = std::stoi(digits, nullptr, 16);
    return {text, {uint8_t(code >> 16), uint8_t(code >> 8), uint8_t(code)}};
  }
  const std::vector<double> parts = text.find(',') == text.npos ? std::vector<double>() : parse_reals(text);
  const auto is_byte = [](double part) { return part >= 0 && part <= 255 && part == std::floor(part); };
  if (parts.size() != 3 || !std::ranges::all_of(parts, is_byte))
    fail<UsageError>("'{}' is not white, black, grey, #RRGGBB, or R,G,B in whole numbers from 0 to 255", text);
  return {text, {uint8_t(parts[0]), uint8_t(parts[1]), uint8_t(parts[2])}};
}

}  // namespace

std::pair<double, double> parse_span(std::string_view text) {
  const size_t dots = text.find("..");
  if (dots == text.npos) fail<UsageError>("'{}' is not of the form LO..HI", text);
  const double low = parse_real(text.substr(0, dots)), high = parse_real(text.substr(dots + 2));
  if (!std::isnormal(high - low)) fail<UsageError>("the range '{}' is empty", text);
  return {low, high};
}

void declare_flags(Flags& flags, MediaOptions& media) {
  flags.group("Pictures and sound, for -i NAME:@FILE");
  flags.add_custom("--pixel-range", "LO..HI",
                   "What black and white become; default 0..1, or the file's numbers for integers",
                   [&media](auto words) { media.pixel_range = parse_span(words[0]); });
  flags.add_custom("--mean", "M[,M,M]", "Then subtract this from each channel",
                   [&media](auto words) { media.mean = parse_reals(words[0]); });
  flags.add_custom("--std", "S[,S,S]", "Then divide each channel by this", [&media](auto words) {
    media.deviation = parse_reals(words[0]);
    if (std::ranges::count(media.deviation, 0.0)) fail<UsageError>("'{}' holds a zero", words[0]);
  });
  flags.add("--bgr", media.bgr, "Put blue first; --mean and --std follow that order");
  flags.add_custom("--fit", "HOW", "stretch (default), crop the middle, or pad with black",
                   [&media](auto words) { media.fit = parse_fit(words[0]); });
  flags.add_custom("--background", "COLOUR",
                   "Under a picture's clear parts: white (default), black, grey, #RRGGBB or R,G,B",
                   [&media](auto words) { media.background = parse_background(words[0]); });
  flags.add("--antialias", media.antialias, "Average all the pixels when shrinking");
  flags.add("--sample-rate", "HZ", media.sample_rate, "Resample a sound to this rate", 1);
}

}  // namespace tract::app
