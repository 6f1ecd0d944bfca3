#include "app/python/native/module.h"

#include <unistd.h>

#include "app/python/native/arrays.h"
#include "tract/text.h"

namespace tract::python {
namespace {

nb::object str_or_none(const std::string& text) { return text.empty() ? nb::none() : nb::object(to_str(text)); }

void translate_error(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    std::vector<std::string> details;
    for (const std::string& line : error.details) details.push_back(printable(line));
    const nb::object kind =
        nb::module_::import_("tract_cpp.errors").attr(dynamic_cast<const UsageError*>(&error) ? "UsageError" : "Error");
    const nb::object raised = kind(to_str(printable(error.message())), str_or_none(printable(error.hint)),
                                   str_or_none(error.node), str_or_none(error.op), to_list(details));
    PyErr_SetObject(kind.ptr(), raised.ptr());
  }
}

nb::object to_dim(const Dim& dim) {
  if (const std::optional<int64_t> size = dim.integer()) return nb::int_(*size);
  return dim.is_known() ? nb::object(to_str(dim.to_string())) : nb::none();
}

}  // namespace

WithoutGil::~WithoutGil() {
  try {
    PyEval_RestoreThread(state_);
  } catch (...) {
    // Python is exiting, and ends its daemon threads by unwinding them, which would abort the process from here.
    for (;;) pause();
  }
}

nb::str to_str(std::string_view text) {
  PyObject* decoded = PyUnicode_DecodeUTF8(text.data(), Py_ssize_t(text.size()), "surrogateescape");
  if (!decoded) throw nb::python_error();
  return nb::steal<nb::str>(decoded);
}

std::string bytes_of(nb::handle str) {
  if (!PyUnicode_Check(str.ptr())) fail<UsageError>("a name must be a str, and {} is not", nb::repr(str).c_str());
  Py_ssize_t size = 0;
  if (const char* text = PyUnicode_AsUTF8AndSize(str.ptr(), &size)) return {text, size_t(size)};
  PyErr_Clear();
  const auto encoded = nb::cast<nb::bytes>(str.attr("encode")("utf-8", "surrogateescape"));
  return {encoded.c_str(), encoded.size()};
}

nb::list to_list(const std::vector<std::string>& texts) {
  nb::list list;
  for (const std::string& text : texts) list.append(to_str(text));
  return list;
}

nb::object result_class(const char* name) { return nb::module_::import_("tract_cpp.results").attr(name); }

nb::object to_tensor_info(const std::string& name, const Fact& fact) {
  nb::list dims;
  for (const Dim& dim : fact.shape.value_or(Dims{})) dims.append(to_dim(dim));
  return result_class("TensorInfo")("name"_a = to_str(name),
                                    "type"_a = fact.type ? nb::object(to_str(name_of(*fact.type))) : nb::none(),
                                    "dtype"_a = fact.type ? dtype_of(*fact.type) : nb::none(),
                                    "shape"_a = fact.shape ? nb::object(nb::tuple(dims)) : nb::none());
}

}  // namespace tract::python

NB_MODULE(_native, module) {
  using namespace tract::python;
  nb::set_leak_warnings(false);  // a daemon thread may rightly hold a model until the end
  nb::register_exception_translator(translate_error);
  import_numpy();
  module.attr("version") = TRACT_VERSION;
  bind_options(module);
  bind_running(module);
  bind_checks(module);
  bind_timing(module);
}
