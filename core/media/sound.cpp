#include "core/media/sound.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "core/media/bytes.h"

namespace tract::media {
namespace {

constexpr uint16_t kPcm = 1, kFloat = 3, kExtensible = 0xfffe;
// A program that writes to a pipe cannot go back to set the size, and leaves a huge one.
constexpr size_t kUnsetSize = 0x7fff0000;

std::string_view find_chunk(std::string_view file, std::string_view name) {
  for (size_t at = 12; at + 8 <= file.size();) {
    const size_t size = number_at<uint32_t>(file, at + 4);
    if (file.substr(at, 4) == name) {
      if (size > file.size() - at - 8 && size < kUnsetSize) fail("the WAV file is truncated");
      return file.substr(at + 8, size);
    }
    at += 8 + size + size % 2;
  }
  fail("the WAV file has no '{}' chunk", name);
}

// Without the whole chunks, such as tags, that end the bytes. Samples can look like a short chunk, so after samples
// the first must have a known name.
std::string_view without_trailing_chunks(std::string_view bytes) {
  constexpr std::array<std::string_view, 16> kNames = {"LIST", "id3 ", "ID3 ", "cue ", "bext", "iXML", "axml", "_PMX",
                                                       "smpl", "inst", "acid", "cart", "fact", "PEAK", "JUNK", "PAD "};
  const auto is_text = [](char letter) { return letter >= ' ' && letter <= '~'; };
  size_t end = bytes.size();
  std::set<size_t> boundaries = {end};
  for (ptrdiff_t at = std::ssize(bytes) - 8; at >= 0; --at) {
    const std::string_view name = bytes.substr(at, 4);
    if (!std::ranges::all_of(name, is_text)) continue;
    const size_t size = number_at<uint32_t>(bytes, at + 4), next = at + 8 + size;
    if (next != bytes.size() && !boundaries.contains(next + size % 2)) continue;
    boundaries.insert(at);
    if (at == 0 || std::ranges::count(kNames, name) > 0) end = at;
  }
  return bytes.substr(0, end);
}

std::string_view find_samples(std::string_view file, ZeroSize zero_size) {
  const std::string_view data = find_chunk(file, "data");
  const size_t start = data.data() - file.data(), size = number_at<uint32_t>(file, start - 4);
  const bool is_unset = size > data.size() || (size == 0 && zero_size == ZeroSize::IsUnset);
  return is_unset ? without_trailing_chunks(file.substr(start)) : data;
}

void append(std::string& file, int64_t number, int bytes) {
  for (int i = 0; i < bytes; ++i) file += char(number >> 8 * i);
}

}  // namespace

bool is_wav(std::string_view bytes) {
  return bytes.starts_with("RIFF") && bytes.size() >= 12 && bytes.substr(8, 4) == "WAVE";
}

Sound decode_wav(std::string_view bytes, ZeroSize zero_size) {
  if (!is_wav(bytes)) fail("the bytes are not those of a WAV file");
  const std::string_view format = find_chunk(bytes, "fmt "), data = find_samples(bytes, zero_size);
  auto coding = number_at<uint16_t>(format, 0);
  if (coding == kExtensible) coding = number_at<uint16_t>(format, 24);
  const int64_t channels = number_at<uint16_t>(format, 2), rate = number_at<uint32_t>(format, 4);
  const int64_t bits = number_at<uint16_t>(format, 14), size = (bits + 7) / 8;
  if (!(coding == kPcm && size >= 1 && size <= 4) && !(coding == kFloat && (bits == 32 || bits == 64))) {
    fail_with_hint(fmt::format("the WAV file has coding {} with {} bits, which is not plain samples", coding, bits),
                   "convert it to PCM: ffmpeg -i IN.wav -c:a pcm_s16le OUT.wav");
  }
  if (channels == 0 || rate == 0 || rate > INT32_MAX) fail("the WAV file has {} channels at {} Hz", channels, rate);
  Sound sound{Tensor(Type::F32, {std::ssize(data) / size / channels, channels}), rate};
  size_t at = 0;
  for (float& sample : sound.samples.mutable_values<float>()) {
    if (coding == kFloat) {
      sample = size == 4 ? number_at<float>(data, at) : float(number_at<double>(data, at));
    } else {
      uint32_t word = size == 1 ? 0x80000000 : 0;  // only 8-bit samples are unsigned
      for (int i = 0; i < size; ++i) word ^= uint32_t(uint8_t(data[at + i])) << 8 * (4 - size + i);
      sample = float(int32_t(word)) * 0x1p-31f;
    }
    at += size;
  }
  return sound;
}

std::string encode_wav(const Sound& sound) {
  const int64_t channels = sound.samples.dim(1), size = 2 * sound.samples.size();
  if (channels == 0 || channels > INT16_MAX || sound.rate <= 0 || sound.rate > INT32_MAX || size > UINT32_MAX - 44) {
    fail("a WAV file cannot hold the samples {} at {} Hz", to_string(sound.samples.shape()), sound.rate);
  }
  std::string file = "RIFF";
  append(file, size + 36, 4);
  file += "WAVEfmt ";
  using Field = std::pair<int64_t, int>;
  for (const auto& [value, bytes] : {Field{16, 4},
                                     {kPcm, 2},
                                     {channels, 2},
                                     {sound.rate, 4},
                                     {sound.rate * channels * 2, 4},
                                     {channels * 2, 2},
                                     {16, 2}}) {
    append(file, value, bytes);
  }
  file += "data";
  append(file, size, 4);
  for (const float sample : sound.samples.values<float>()) {
    append(file, std::lround(std::fmin(std::fmax(sample * 32768, -32768), 32767)), 2);
  }
  return file;
}

}  // namespace tract::media
