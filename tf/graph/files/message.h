#pragma once

#include <string>
#include <string_view>

#include "core/base/files.h"

namespace google::protobuf {
class Message;
}

namespace tract::tf {

/// Whether the bytes could be in Protobuf's text format.
bool looks_like_text(std::string_view bytes);

/// Parses either format; bad text is an Error, and bad bytes give false. Large tensors stay in the file, and
/// their messages say where.
bool parse_message(const FileBytes& file, google::protobuf::Message& message);

}  // namespace tract::tf
