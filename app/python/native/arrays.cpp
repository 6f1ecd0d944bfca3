#include "app/python/native/arrays.h"

#include <array>
#include <bit>
#include <cstring>

namespace tract::python {
namespace {

// Copying more than this takes longer than it does to hand the GIL to another thread and back.
constexpr size_t kLargeCopyBytes = 256 << 10;

// Never freed, since Python may be gone by the time that statics are.
struct Numpy {
  nb::handle ndarray, empty;
  std::array<nb::handle, size_t(Type::Variant)> dtypes;
};
Numpy numpy;

class Buffer : public Py_buffer {
 public:
  Buffer(nb::handle array, int flags) : Py_buffer(), is_open(PyObject_GetBuffer(array.ptr(), this, flags) == 0) {}
  Buffer(const Buffer&) = delete;
  ~Buffer() {
    if (is_open) PyBuffer_Release(this);
  }

  const bool is_open;
};

Type numpy_type(Type type) { return type == Type::BF16 ? Type::F32 : storage_of(type); }

// "f4", "u1", "O".
std::string dtype_code(Type type) {
  if (type == Type::String) return "O";
  const char kind = is_float(type) ? 'f' : is_complex(type) ? 'c' : is_unsigned(type) ? 'u' : 'i';
  return fmt::format("{}{}", type == Type::Bool ? 'b' : kind, size_of(type));
}

// By the codes of the module `struct`. Only an aligned array in the machine's byte order has a code with no prefix.
std::optional<Type> element_type(const Py_buffer& buffer) {
  const std::string_view code = buffer.format;
  if (code == "Zf" || code == "Zd") return code == "Zf" ? Type::C64 : Type::C128;
  if (code.size() != 1) return std::nullopt;
  const int width = std::countr_zero(size_t(buffer.itemsize));
  if (std::strchr("efd", code[0])) return std::array{Type::F16, Type::F32, Type::F64}[width - 1];
  if (std::strchr("bhilq", code[0])) return Type(int(Type::I8) + width);
  if (std::strchr("BHILQ", code[0])) return Type(int(Type::U8) + width);
  return code == "?" ? std::optional(Type::Bool) : std::nullopt;
}

// No tensor unless the array can be read where it lies.
Tensor borrow(nb::handle array) {
  const Buffer buffer(array, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT);
  if (!buffer.is_open) PyErr_Clear();
  const std::optional<Type> type = buffer.is_open ? element_type(buffer) : std::nullopt;
  return type ? Tensor::borrow(*type, Shape(buffer.shape, buffer.shape + buffer.ndim), buffer.buf) : Tensor();
}

// Of an array of `bytes` objects.
Tensor copy_strings(nb::handle array) {
  std::vector<std::string> strings;
  for (const nb::handle item : array.attr("flat")) {
    const auto text = nb::cast<nb::bytes>(item);
    strings.emplace_back(text.c_str(), text.size());
  }
  return Tensor::of(nb::cast<Shape>(array.attr("shape")), strings);
}

nb::object empty_array(const Tensor& like) {
  const nb::object shape = nb::steal(PyTuple_New(like.rank()));
  if (!shape.is_valid()) throw nb::python_error();
  for (int axis = 0; axis < like.rank(); ++axis)
    PyTuple_SET_ITEM(shape.ptr(), axis, nb::int_(like.dim(axis)).release().ptr());
  return numpy.empty(shape, numpy.dtypes[size_t(like.type())]);
}

}  // namespace

void import_numpy() {
  const nb::module_ module = nb::module_::import_("numpy");
  numpy.ndarray = nb::object(module.attr("ndarray")).release();
  numpy.empty = nb::object(module.attr("empty")).release();
  for (size_t type = 0; type < numpy.dtypes.size(); ++type)
    numpy.dtypes[type] = module.attr("dtype")(dtype_code(numpy_type(Type(type)))).release();
}

nb::object dtype_of(Type type) { return type == Type::Variant ? nb::none() : nb::borrow(numpy.dtypes[size_t(type)]); }

nb::object to_array(const Tensor& tensor, const std::string& name) {
  if (tensor.type() == Type::Variant) fail("'{}' is a list or a resource, which no array can hold", name);
  if (tensor.type() == Type::BF16) return to_array(tensor.cast(Type::F32), name);
  nb::object array = empty_array(tensor);
  if (tensor.type() == Type::String) {
    const nb::object elements = array.attr("reshape")(-1);
    size_t position = 0;
    for (const std::string& text : tensor.values<std::string>())
      elements[position++] = nb::bytes(text.data(), text.size());
    return array;
  }
  if (tensor.size() == 0) return array;
  const Buffer buffer(array, PyBUF_WRITABLE);
  if (!buffer.is_open) throw nb::python_error();
  const auto copy = [&] { std::memcpy(buffer.buf, tensor.unaligned_data(), tensor.byte_size()); };
  tensor.byte_size() > kLargeCopyBytes ? without_gil(copy) : copy();
  return array;
}

Tensor ArrayViews::view(nb::handle value, const std::string& name, std::optional<Type> wanted) {
  if (value.type().is(numpy.ndarray)) {
    if (Tensor tensor = borrow(owners_.emplace_back(nb::borrow(value)))) return tensor;
  }
  const nb::handle dense = owners_.emplace_back(
      nb::module_::import_("tract_cpp._arrays").attr("dense_array")(value, to_str(name), wanted == Type::String));
  Tensor tensor = borrow(dense);
  return tensor ? tensor : copy_strings(dense);
}

}  // namespace tract::python
