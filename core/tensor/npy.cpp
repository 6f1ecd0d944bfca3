#include "core/tensor/npy.h"

#include <algorithm>
#include <charconv>
#include <cstring>

#include "core/base/checked.h"
#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/utf8.h"

namespace tract {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";

struct Header {
  char byte_order = '<';
  char kind = 'f';
  /// In bytes, or for text in characters.
  int64_t width = 0;
  bool fortran_order = false;
  Shape shape;
};

char kind_of(Type type) {
  if (type == Type::Bool) return 'b';
  if (is_float(type)) return 'f';
  if (is_complex(type)) return 'c';
  return is_unsigned(type) ? 'u' : 'i';
}

// What follows 'key': in the Python dictionary that describes the array.
std::string_view value_of(std::string_view dictionary, std::string_view key) {
  const size_t colon = dictionary.find(':', dictionary.find(key));
  const size_t start = dictionary.find_first_not_of(": ", colon);
  if (start == std::string_view::npos) fail("its header is corrupt: it has no '{}'", key);
  return dictionary.substr(start);
}

Header parse_header(std::string_view dictionary) {
  Header header;
  const std::string_view type = value_of(dictionary, "descr");
  if (type.size() < 5 || type[0] == '[') fail("it is a structured array; save each field as an array of its own");
  header.byte_order = type[1];
  header.kind = type[2];
  if (header.kind == 'O') {
    fail("it holds pickled Python objects; give it a number type, or for strings use astype('S')");
  }
  std::from_chars(type.data() + 3, type.data() + type.size(), header.width);
  header.fortran_order = value_of(dictionary, "fortran_order").starts_with("True");
  std::string_view dims = value_of(dictionary, "shape");
  dims = dims.substr(0, dims.find(')'));
  for (size_t at = 0; (at = dims.find_first_not_of("(, L", at)) != std::string_view::npos;) {
    const auto [end, error] = std::from_chars(&dims[at], dims.data() + dims.size(), header.shape.emplace_back());
    if (error != std::errc{}) fail("its header is corrupt: the shape cannot be read");
    at = end - dims.data();
  }
  return header;
}

Type element_type(const Header& header) {
  if ((header.kind == 'S' || header.kind == 'U') && header.width >= 0) return Type::String;
  for (auto type = Type::Bool; is_plain(type); type = Type(int(type) + 1)) {
    if (kind_of(type) == header.kind && int64_t(size_of(type)) == header.width) return type;
  }
  fail("its dtype '{}{}' is not supported; convert it to a float, integer, boolean or string type", header.kind,
       header.width);
}

void swap_bytes(std::span<std::byte> bytes, size_t word) {
  for (size_t at = 0; at < bytes.size(); at += word) std::ranges::reverse(bytes.subspan(at, word));
}

std::string decode_text(std::string_view bytes, const Header& header) {
  std::string text(bytes);
  if (header.kind == 'U') {
    std::u32string characters(bytes.size() / 4, 0);
    std::memcpy(characters.data(), bytes.data(), bytes.size());
    if (header.byte_order == '>') swap_bytes(std::as_writable_bytes(std::span(characters)), 4);
    if (std::ranges::any_of(characters, [](char32_t code) { return code > 0x10FFFF; }))
      fail("it is corrupt: one of its strings has a code that is not Unicode");
    text.clear();
    for (const char32_t code : characters) append_character(text, int32_t(code));
  }
  return text.erase(text.find_last_not_of('\0') + 1);
}

Tensor from_fortran_order(const Tensor& stored) {
  Tensor tensor(stored.type(), stored.shape());
  const Ints strides = strides_of(Shape(stored.shape().rbegin(), stored.shape().rend()));
  Ints index(stored.rank());
  for (int64_t i = 0; i < stored.size(); ++i, next_index(index, stored.shape())) {
    int64_t from = 0;
    for (size_t axis = 0; axis < index.size(); ++axis) from += index[axis] * strides[index.size() - 1 - axis];
    copy_elements(tensor, i, stored, from, 1);
  }
  return tensor;
}

}  // namespace

Tensor decode_npy(std::string_view bytes) {
  if (!bytes.starts_with(kMagic) || bytes.size() < 12) fail("it is not in NumPy's .npy format");
  const size_t length_bytes = bytes[6] == 1 ? 2 : 4;
  uint32_t length = 0;
  std::memcpy(&length, &bytes[8], length_bytes);
  bytes.remove_prefix(8 + length_bytes);
  if (length > bytes.size()) fail("it is truncated within its header");
  const Header header = parse_header(bytes.substr(0, length));
  bytes.remove_prefix(length);

  const Type type = element_type(header);
  const int64_t stride = checked_mul(header.width, header.kind == 'U' ? 4 : 1);
  const size_t needed = checked_mul(volume(header.shape), stride);
  if (bytes.size() < needed) fail("it is truncated: its shape needs {} bytes, and it has {}", needed, bytes.size());
  Tensor tensor(type, header.shape);
  if (type == Type::String) {
    for (int64_t i = 0; i < tensor.size(); ++i) {
      tensor.mutable_values<std::string>()[i] = decode_text(bytes.substr(i * stride, stride), header);
    }
  } else {
    tensor.assign(Tensor::borrow(type == Type::Bool ? Type::U8 : type, header.shape, bytes.data()));
    if (header.byte_order == '>') swap_bytes({tensor.mutable_data(), needed}, is_complex(type) ? stride / 2 : stride);
  }
  return header.fortran_order ? from_fortran_order(tensor) : tensor;
}

NpyParts npy_parts(const Tensor& tensor) {
  if (tensor.type() == Type::Variant) fail("a list or a resource cannot be saved as an array");
  if (tensor.type() == Type::BF16) return npy_parts(tensor.cast(Type::F32));
  const bool is_text = tensor.type() == Type::String;
  size_t width = is_text ? 1 : size_of(tensor.type());
  if (is_text) {
    for (const std::string& text : tensor.values<std::string>()) width = std::max(width, text.size());
  }
  std::string dims;
  for (const int64_t dim : tensor.shape()) dims += fmt::format("{},", dim);
  std::string header = fmt::format("{{'descr': '<{}{}', 'fortran_order': False, 'shape': ({}), }}",
                                   is_text ? 'S' : kind_of(storage_of(tensor.type())), width, dims);
  header.append(63 - (header.size() + 10) % 64, ' ').push_back('\n');

  require_memory(checked_mul(tensor.size(), int64_t(width)), "saving an array");
  std::string bytes = fmt::format("{}\1{}{}{}{}", kMagic, '\0', char(header.size()), char(header.size() >> 8), header);
  if (!is_text) return {bytes, tensor};
  for (const std::string& text : tensor.values<std::string>()) bytes.append(text).append(width - text.size(), '\0');
  return {std::move(bytes), Tensor(Type::U8, {0})};
}

std::string encode_npy(const Tensor& tensor) {
  auto [bytes, elements] = npy_parts(tensor);
  return std::move(bytes.append(reinterpret_cast<const char*>(elements.unaligned_data()), elements.byte_size()));
}

}  // namespace tract
