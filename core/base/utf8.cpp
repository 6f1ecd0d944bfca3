#include "core/base/utf8.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>

namespace tract {
namespace {

constexpr size_t kMaxCharacterBytes = 4;

// Negative if the text does not start with a character.
int64_t decode(std::string_view text, int32_t& code) {
  return utf8proc_iterate(reinterpret_cast<const uint8_t*>(text.data()), std::ssize(text), &code);
}

// After the second byte, any continuation byte will do.
bool can_be_completed(std::string_view start) {
  std::string whole(start);
  whole.resize(kMaxCharacterBytes, '\x80');
  int32_t code = 0;
  return decode(whole, code) > std::ssize(start);
}

}  // namespace

int32_t take_character(std::string_view& text) {
  int32_t code = 0;
  if (const int64_t length = decode(text, code); length > 0) {
    text.remove_prefix(length);
    return code;
  }
  size_t length = 1;
  while (length < text.size() && can_be_completed(text.substr(0, length + 1))) ++length;
  text.remove_prefix(length);
  return kBadCharacter;
}

void append_character(std::string& text, int32_t code) {
  std::array<uint8_t, kMaxCharacterBytes> bytes{};
  text.append(reinterpret_cast<const char*>(bytes.data()), utf8proc_encode_char(code, bytes.data()));
}

bool is_control(int32_t code) {
  constexpr int32_t kNonJoiner = 0x200c, kJoiner = 0x200d, kPlaneEnd = 0xfffe;
  constexpr std::array kCategories = {UTF8PROC_CATEGORY_CC, UTF8PROC_CATEGORY_CF, UTF8PROC_CATEGORY_ZL,
                                      UTF8PROC_CATEGORY_ZP};
  if (code == kNonJoiner || code == kJoiner) return false;
  return std::ranges::count(kCategories, utf8proc_category(code)) > 0 || (code & kPlaneEnd) == kPlaneEnd;
}

bool is_case_ignorable(int32_t code) {
  constexpr std::array kCategories = {UTF8PROC_CATEGORY_MN, UTF8PROC_CATEGORY_ME, UTF8PROC_CATEGORY_CF,
                                      UTF8PROC_CATEGORY_LM, UTF8PROC_CATEGORY_SK};
  constexpr std::u32string_view kWithinWords =
      U"'.:\u00b7\u0387\u055f\u05f4\u2018\u2019\u2024\u2027\ufe13\ufe52\ufe55\uff07\uff0e\uff1a";
  return std::ranges::count(kCategories, utf8proc_category(code)) > 0 ||
         std::ranges::count(kWithinWords, char32_t(code)) > 0;
}

int character_width(int32_t code) { return utf8proc_charwidth(code); }

}  // namespace tract
