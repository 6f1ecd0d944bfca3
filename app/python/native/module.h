#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "tract/tract.h"

// The module `tract_cpp._native`. The package around it has the keywords, the docstrings and the result classes.
namespace tract::python {

namespace nb = nanobind;
using namespace nb::literals;
using Path = std::filesystem::path;

/// The keywords of `tract_cpp.load`.
struct Options {
  ModelOptions model;
  RunOptions run;
};

/// Lets other Python threads run while it lives.
class WithoutGil {
 public:
  WithoutGil() : state_(PyEval_SaveThread()) {}
  WithoutGil(const WithoutGil&) = delete;
  ~WithoutGil();

 private:
  PyThreadState* state_;
};

template <class Work>
auto without_gil(Work work) {
  const WithoutGil released;
  return work();
}

/// A name or a message, which need not be valid UTF-8. `bytes_of` gives the same bytes back.
nb::str to_str(std::string_view text);
std::string bytes_of(nb::handle str);
nb::list to_list(const std::vector<std::string>& texts);

/// A class of `tract_cpp.results`.
nb::object result_class(const char* name);
nb::object to_tensor_info(const std::string& name, const Fact& fact);

void bind_options(nb::module_& module);
void bind_running(nb::module_& module);
void bind_checks(nb::module_& module);
void bind_timing(nb::module_& module);

}  // namespace tract::python
