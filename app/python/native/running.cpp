#include <mutex>

#include "app/python/native/arrays.h"

namespace tract::python {
namespace {

// What Python needs to know of a model's inputs and outputs.
class Interface {
 public:
  explicit Interface(const Model& model)
      : inputs(model.inputs()), outputs(model.outputs()), index_(NameIndex::of_inputs(model)) {
    for (const TensorInfo& output : outputs) output_names_.push_back(to_str(output.name));
  }

  NamedInputs view(const nb::dict& values, ArrayViews& views) const {
    NamedInputs tensors;
    for (const auto [key, value] : values) {
      std::string name = bytes_of(key);
      Tensor tensor = views.view(value, name, type_of_input(name));
      tensors.emplace(std::move(name), std::move(tensor));
    }
    return tensors;
  }

  // To the types that the model takes. It needs no GIL.
  void convert(NamedInputs& tensors) const {
    for (auto& [name, tensor] : tensors) {
      const std::optional<Type> type = type_of_input(name);
      if (type != tensor.type()) tensor = convert_input(tensor, name, type);
    }
  }

  nb::dict to_dict(FunctionRef<const Tensor&(size_t)> output) const {
    nb::dict arrays;
    for (size_t i = 0; i < outputs.size(); ++i) arrays[output_names_[i]] = to_array(output(i), outputs[i].name);
    return arrays;
  }

  const std::vector<TensorInfo> inputs, outputs;

 private:
  std::optional<Type> type_of_input(const std::string& name) const {
    const std::optional<size_t> position = index_.find(name);
    return position ? inputs[*position].fact.type : std::nullopt;
  }

  NameIndex index_;
  std::vector<nb::str> output_names_;
};

nb::list to_tensor_infos(const std::vector<TensorInfo>& tensors) {
  nb::list infos;
  for (const auto& [name, fact] : tensors) infos.append(to_tensor_info(name, fact));
  return infos;
}

Model analysed_model(const Path& path, const Options& options) {
  const WithoutGil released;
  const kernels::IsaScope isa(options.run.isa);
  Model model = Model::load(path, options.model);
  model.analyse(options.run.pulse);
  return model;
}

struct State {
  FrozenState tensors;
};

// The `Model` itself is let go, since it would keep the weights a second time.
struct LoadedModel {
  LoadedModel(const Model& model, const RunOptions& run)
      : interface(std::make_shared<const Interface>(model)),
        runnable(without_gil([&] { return model.optimise(run); })),
        bytes(model.file->bytes),
        files{model.file->path} {
    for (const auto& others : {model.file->weight_files(), model.file->asset_files()})
      files.insert(files.end(), others.begin(), others.end());
  }

  std::shared_ptr<const Interface> interface;
  Runnable runnable;
  FileBytes bytes;
  std::vector<Path> files;
};

struct Contexts {
  nb::dict run(const nb::dict& values) const {
    ArrayViews views;
    NamedInputs inputs = interface->view(values, views);
    ContextPool::Loan context;
    const NamedOutputs outputs = without_gil([&] {
      interface->convert(inputs);
      context = pool.borrow();
      return context->run_named(inputs);
    });
    return interface->to_dict([&](size_t i) -> const Tensor& { return outputs[outputs.names()[i]]; });
  }

  std::shared_ptr<const Interface> interface;
  ContextPool pool;
};

struct PulsedModel {
  PulsedModel(const Model& model, const RunOptions& run)
      : interface(model),
        order(model),
        streamable(without_gil([&] { return model.pulse(run.pulse->frames, run.pulse->symbol, run); })) {}

  Interface interface;
  InputOrder order;
  Streamable streamable;
};

class LiveStream {
 public:
  explicit LiveStream(const PulsedModel& model) : model_(model), context_(model.streamable.start()) {}

  nb::dict push(const nb::dict& values) {
    ArrayViews views;
    NamedInputs inputs = model_.interface.view(values, views);
    model_.interface.convert(inputs);
    Tensors chunks;
    model_.order.arrange(inputs, chunks);
    return frames_from([&]() -> const Tensors& { return context_.push(chunks); });
  }

  nb::dict flush() {
    return frames_from([&]() -> const Tensors& { return context_.flush(); });
  }

  template <class Work>
  auto use(Work work) {
    const WithoutGil released;
    const std::lock_guard lock(mutex_);
    return work(context_);
  }

 private:
  nb::dict frames_from(FunctionRef<const Tensors&()> step) {
    std::unique_lock lock(mutex_, std::defer_lock);
    const Tensors* frames = without_gil([&] {
      lock.lock();
      return &step();
    });
    return model_.interface.to_dict([&](size_t i) -> const Tensor& { return (*frames)[i]; });
  }

  const PulsedModel& model_;
  StreamContext context_;
  /// Taken only without the GIL, which its holder may be waiting for.
  std::mutex mutex_;
};

void bind_state(nb::module_& module) {
  const auto typed_arrays = [](const State& state) {
    nb::dict arrays;
    for (const auto& [name, tensor] : state.tensors)
      arrays[to_str(name)] = nb::make_tuple(to_str(name_of(tensor.type())), to_array(tensor, name));
    return arrays;
  };
  const auto restore = [](State* state, const nb::dict& arrays) {
    FrozenState tensors;
    ArrayViews views;
    for (const auto [key, typed] : arrays) {
      const std::string name = bytes_of(key);
      tensors[name] = convert_input(views.view(typed[1], name), name, parse_type(bytes_of(typed[0]))).owned();
    }
    new (state) State{std::move(tensors)};
  };
  nb::class_<State>(module, "State")
      .def(nb::init<>())
      .def("typed_arrays", typed_arrays)
      .def("__getstate__", [=](const State& state) { return nb::make_tuple(typed_arrays(state)); })
      .def("__setstate__", [=](State* state, const nb::tuple& saved) { restore(state, nb::cast<nb::dict>(saved[0])); });
}

void bind_model(nb::module_& module) {
  nb::class_<Contexts>(module, "Contexts")
      .def("run", &Contexts::run)
      .def(
          "freeze", [](const Contexts& self) { return State{self.pool.borrow()->freeze()}; },
          nb::call_guard<WithoutGil>())
      .def(
          "thaw", [](const Contexts& self, const State& state) { self.pool.borrow()->thaw(state.tensors); },
          nb::call_guard<WithoutGil>());

  nb::class_<LoadedModel>(module, "Model")
      .def("__init__",
           [](LoadedModel* self, const Path& path, const Options& options) {
             new (self) LoadedModel(analysed_model(path, options), options.run);
           })
      .def("inputs", [](const LoadedModel& self) { return to_tensor_infos(self.interface->inputs); })
      .def("outputs", [](const LoadedModel& self) { return to_tensor_infos(self.interface->outputs); })
      .def("has_state", [](const LoadedModel& self) { return self.runnable.has_state(); })
      .def_ro("files", &LoadedModel::files)
      .def("first_file",
           [](const LoadedModel& self) { return nb::bytes(self.bytes.bytes.data(), self.bytes.bytes.size()); })
      .def("start", [](const LoadedModel& self) {
        return Contexts{self.interface, ContextPool(self.runnable)};
      });
}

void bind_streams(nb::module_& module) {
  nb::class_<PulsedModel>(module, "PulsedModel")
      .def("__init__",
           [](PulsedModel* self, const Path& path, const Options& options) {
             if (!options.run.pulse) fail<UsageError>("a stream needs a pulse");
             new (self) PulsedModel(analysed_model(path, options), options.run);
           })
      .def("latency", [](const PulsedModel& self) { return self.streamable.latency(); });

  nb::class_<LiveStream>(module, "Stream")
      .def(nb::init<const PulsedModel&>(), nb::keep_alive<1, 2>())
      .def("push", &LiveStream::push)
      .def("flush", &LiveStream::flush)
      .def("freeze", [](LiveStream& self) { return State{self.use(std::mem_fn(&StreamContext::freeze))}; })
      .def("thaw",
           [](LiveStream& self, const State& state) { self.use([&](auto& stream) { stream.thaw(state.tensors); }); })
      .def("save_state",
           [](LiveStream& self, const Path& path) { self.use([&](auto& stream) { stream.save_state(path); }); })
      .def("load_state",
           [](LiveStream& self, const Path& path) { self.use([&](auto& stream) { stream.load_state(path); }); });
}

}  // namespace

void bind_running(nb::module_& module) {
  bind_state(module);
  bind_model(module);
  bind_streams(module);
}

}  // namespace tract::python
