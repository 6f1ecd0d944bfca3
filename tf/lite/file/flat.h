#pragma once

#include <flatbuffers/flatbuffers.h>

#include <cstring>
#include <ranges>
#include <string_view>
#include <vector>

// A FlatBuffer gives null for a missing string or vector. These read one as empty.
namespace tract::lite {

template <class T>
size_t length_of(const flatbuffers::Vector<T>* vector) {
  return vector ? vector->size() : 0;
}

inline std::string_view text_of(const flatbuffers::String* text) {
  return text ? std::string_view(text->c_str(), text->size()) : std::string_view();
}

inline std::string_view bytes_of(const flatbuffers::Vector<uint8_t>* bytes) {
  return bytes ? std::string_view(reinterpret_cast<const char*>(bytes->data()), bytes->size()) : std::string_view();
}

/// The numbers need not be aligned, which the verifier does not check.
template <class To = int64_t, class T>
std::vector<To> numbers_of(const flatbuffers::Vector<T>* vector) {
  std::vector<To> numbers(length_of(vector));
  for (size_t i = 0; i < numbers.size(); ++i) {
    T number;
    std::memcpy(&number, vector->Data() + i * sizeof(T), sizeof(T));
    numbers[i] = To(number);
  }
  return numbers;
}

template <class T>
std::vector<const T*> tables_of(const flatbuffers::Vector<flatbuffers::Offset<T>>* vector) {
  return vector ? std::vector<const T*>(vector->begin(), vector->end()) : std::vector<const T*>();
}

/// `table`, or if that is null, one whose fields all have their defaults.
template <class T>
const T& or_defaults(const T* table) {
  // A vtable of 4 bytes with no fields, and then the table, which points 4 bytes back at it.
  alignas(4) static constexpr uint8_t kEmpty[] = {4, 0, 4, 0, 4, 0, 0, 0};
  return table ? *table : *reinterpret_cast<const T*>(kEmpty + 4);
}

}  // namespace tract::lite
