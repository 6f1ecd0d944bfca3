// The readers of JPEG, PNG, GIF, BMP and WAV files, and the conversion of what they give to an input.
#include "core/media/picture.h"
#include "core/media/sound.h"
#include "core/model/inputs/media_input.h"
#include "test/support/fuzz.h"

using namespace tract;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  if (media::is_wav(bytes)) {
    test::tolerate([&] { media::encode_wav(media::decode_wav(bytes)); });
    test::tolerate([&] { convert_sound(bytes, {Type::I16, Dims{1, 64}}, {}); });
  } else if (media::picture_format(bytes)) {
    for (const int channels : {0, 1, 2, 4})
      test::tolerate([&] { media::decode_picture(bytes, {.channels = channels}); });
    test::tolerate([&] { convert_picture(bytes, {Type::F32, Dims{1, Dim(), 8, 3}}, {}); });
  }
  return 0;
}
