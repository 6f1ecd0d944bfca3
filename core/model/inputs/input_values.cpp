#include "core/model/inputs/input_values.h"

#include <algorithm>
#include <cmath>
#include <random>
#include <set>

#include "core/base/printable.h"
#include "core/base/text.h"
#include "core/graph/analysis.h"
#include "core/model/inputs/described_input.h"
#include "core/model/inputs/input_file.h"
#include "core/model/likely_inputs.h"
#include "core/ops/state/random.h"
#include "core/runtime/arena.h"

namespace tract {
namespace {

void require_room_for_each_tensor(const Graph& graph) {
  for (const NodeId id : graph.order()) {
    try {
      for (const Output& output : graph.node(id).outputs) require_memory_for(output.fact);
    } catch (Error& error) {
      graph.node(id).blame(error);
      throw;
    }
  }
}

class Gatherer {
 public:
  Gatherer(const Model& model, const ValueOptions& options, const Bundle* bundle, Variation variation)
      : model_(model), options_(options), bundle_(bundle), variation_(variation), random_(options.seed.value_or(0)) {}

  InputValues run(Draw draw) && {
    for (const ValueOptions::Range& range : options_.ranges) {
      if (!range.name.empty()) require_input(range.name);
    }
    for (const InputFile& file : model_.files) {
      if (!file.note.empty()) note(file.note);
    }
    const bool none_given = !bundle_ && std::ranges::none_of(model_.given, &Tensor::operator bool);
    const bool may_draw =
        options_.allow_random || !options_.ranges.empty() || (draw == Draw::IfNoneGiven && none_given);
    refuse_idle_seeds(may_draw);
    for (size_t run = 0; run < (bundle_ ? bundle_->run_count() : 1); ++run) {
      Tensors& values = result_.runs.emplace_back();
      Facts facts;
      for (size_t i = 0; i < model_.feeds.size(); ++i) {
        values.push_back(given_value(i, run));
        facts.push_back(values.back() ? Fact::like(values.back()) : Fact());
      }
      Bindings bindings = match_inputs(model_.graph, facts);
      if (!model_.stream_symbol.empty()) bind_stream_length(bindings);
      for (size_t i = 0; i < values.size(); ++i) {
        if (!values[i]) values[i] = missing_value(i, may_draw, bindings);
      }
    }
    for (const ImportedNode& node : model_.nodes) {
      if (node.entry->role != NodeRole::OptionalInput) continue;
      if (node.outputs.empty() || !std::ranges::count(model_.graph.inputs(), node.outputs[0], &NamedOutlet::outlet))
        note(fmt::format("'{}' keeps its default", node.entry->name));
    }
    return std::move(result_);
  }

 private:
  const std::string& name(size_t input) const { return model_.graph.inputs()[input].name; }
  const Fact& fact(size_t input) const { return model_.graph.fact(model_.graph.inputs()[input].outlet); }

  void note(const std::string& text) {
    if (noted_.insert(text).second) result_.notes.push_back(text);
  }

  void refuse_idle_seeds(bool draws_inputs) const {
    if (!options_.seed && !options_.has_separate_op_seed) return;
    const bool ops_draw =
        op_seed_in_force().used() || !ops::unseeded_streams(model_.graph).empty();  // initialisers have run
    if (options_.has_separate_op_seed && !ops_draw)
      fail<UsageError>("--op-seed has no effect, as no random op lacks a seed");
    if (options_.seed && !draws_inputs && (options_.has_separate_op_seed || !ops_draw))
      fail_with_hint<UsageError>("--seed has no effect, as nothing is drawn", "add -R");
  }

  void bind_stream_length(Bindings& bindings) const {
    constexpr int64_t kDrawnLength = 1024;
    const int64_t length =
        bindings.emplace(model_.stream_symbol, model_.stream_length.value_or(kDrawnLength)).first->second;
    if (length != model_.stream_length.value_or(length))
      fail("the inputs make {} {}, and --set makes it {}", model_.stream_symbol, length, *model_.stream_length);
  }

  void require_input(const std::string& wanted) const {
    const std::optional<TensorId> id = model_.file->find(wanted);
    if (!id) throw UsageError("--random-range: " + model_.file->describe_unknown_name(wanted));
    if (!model_.is_fed(*id)) fail<UsageError>("--random-range: '{}' is no input", wanted);
  }

  Tensor given_value(size_t input, size_t run) {
    if (model_.given[input]) return model_.given[input];
    const Bundle::Entry* entry = bundle_ ? bundle_->find(model_.feeds[input].id, run) : nullptr;
    if (!entry) return {};
    std::string step;
    const Tensor value = convert_input(bundle_->read(*entry), name(input), fact(input).type,
                                       model_.file->metadata(model_.feeds[input].id), &step);
    if (!step.empty()) note(fmt::format("'{}' is {}", name(input), step));
    return value;
  }

  Tensor missing_value(size_t input, bool may_draw, Bindings& bindings) {
    if (model_.graph.uses(model_.graph.inputs()[input].outlet) == 0) {
      note(fmt::format("'{}' is not needed, and has no value", name(input)));
      Shape shape;
      for (const Dim& dim : fact(input).shape.value_or(Dims{})) {
        for (const std::string& symbol : dim.symbols()) bindings.emplace(symbol, 1);
        shape.push_back(dim.bind(bindings).integer().value_or(1));
      }
      return Tensor::zeros(fact(input).type.value_or(Type::F32), shape);
    }
    if (may_draw) return drawn_value(input, bindings);
    Error error(fmt::format("input '{}' {} has no value", name(input), fact(input).to_string()));
    std::vector<std::string> unused;
    for (size_t i = 0; bundle_ && i < bundle_->entries().size() && unused.size() < 12; ++i) {
      const Bundle::Entry& entry = bundle_->entries()[i];
      if (!entry.id || !model_.is_fed(*entry.id)) unused.push_back("'" + entry.key + "'");
    }
    if (!unused.empty())
      error.details.push_back(fmt::format("unused keys of '{}': {}", bundle_->path(), join(unused, ", ")));
    error.hint = fmt::format("give it with --input-from-npz or -i {}, or draw it with -R",
                             shell_word(name(input) + ":@FILE.npy"));
    throw error;
  }

  Shape drawn_shape(size_t input, Bindings& bindings) {
    const Fact& known = fact(input);
    if (!known.type || !known.shape || !is_plain(*known.type)) {
      fail_with_hint(fmt::format("input '{}' {} cannot be drawn at random", name(input), known.to_string()),
                     known.type == Type::String
                         ? "give it a value, with -i name:@FILE"
                         : "give its shape and type, as in -i " + shell_word(name(input) + ":1,3,f32"));
    }
    for (const std::string& symbol : known.dim(0).symbols()) {
      if (bindings.emplace(symbol, 1).second) note(fmt::format("{} is taken as 1", symbol));
    }
    const Fact bound = known.bind(bindings);
    for (const Dim& dim : *bound.shape) {
      if (dim.integer()) continue;
      const std::string cause =
          fmt::format("input '{}' {} cannot be drawn while its size is open", name(input), bound.to_string());
      if (!dim.is_known()) fail_with_hint(cause, "give its shape with -i");
      refuse_open_sizes(cause, bindings);
    }
    return *bound.fixed_shape();
  }

  // Names the symbols of all inputs, so that the next try is the last.
  [[noreturn]] void refuse_open_sizes(const std::string& cause, const Bindings& bindings) const {
    Facts open = model_.graph.input_facts();
    const std::optional<Bindings> sizes = workable_sizes(model_.graph, open, bindings);
    for (Fact& input : open) input = input.bind(bindings);
    const Bindings batches = unit_batches(open);
    std::vector<std::string> symbols = symbols_of(open), blanks;
    std::erase_if(symbols, [&](const std::string& symbol) { return batches.contains(symbol); });
    for (const std::string& symbol : symbols) blanks.push_back(fmt::format("--set {}=N", symbol));
    OpenSizesError error(cause);
    if (symbols.size() > 1) error.details.push_back("these have no size: " + join(symbols, ", "));
    if (sizes) error.options = join(size_options(open, *sizes), " ");
    error.hint = "choose with " + (error.options.empty() ? join(blanks, " ") : error.options);
    throw OpenSizesError(error);
  }

  DrawRange range_of(const ValueOptions::Range& chosen, size_t input) const {
    const Type type = *fact(input).type;
    if (is_float(type) || is_complex(type)) return {{chosen.low}, {chosen.high}};
    const double low = std::ceil(chosen.low), high = std::floor(chosen.high);
    if (low > high) fail<UsageError>("--random-range holds no integer for '{}'", name(input));
    return {{low}, {high}, true};
  }

  DrawRange own_range(size_t input, const Shape& shape, const Bindings& bindings) {
    const InputUse use = use_of_input(model_.graph, input, bindings);
    const DrawRange range = choose_range(use, *fact(input).type, shape, variation_);
    result_.is_varied |= range != choose_range(use, *fact(input).type, shape, {});
    return range;
  }

  std::string describe(const DrawRange& range) const {
    const double low = std::ranges::min(range.low), high = std::ranges::max(range.high);
    if (low == 1 && high == 1) return "is all ones";
    return fmt::format("is drawn from {:.9g}..{:.9g}{} with seed {}", low, high,
                       range.low.size() > 1 ? ", each channel from its own part," : "", options_.seed.value_or(0));
  }

  Tensor drawn_value(size_t input, Bindings& bindings) {
    const Shape shape = drawn_shape(input, bindings);
    const Type type = *fact(input).type;
    const ValueOptions::Range* chosen = nullptr;
    for (const ValueOptions::Range& range : options_.ranges) {
      const bool is_named = !range.name.empty() && model_.file->find(range.name) == model_.feeds[input].id;
      if (is_named || (range.name.empty() && (!chosen || chosen->name.empty()))) chosen = &range;
    }
    if (!chosen && is_float(type) && shape.empty()) {
      require_room_for_each_tensor(model_.graph);  // no use asking for a value if the model can never run
      fail_with_hint(
          fmt::format("input '{}' is a scalar such as a keep probability, and is not drawn unasked", name(input)),
          fmt::format("give it a value with --fix {}, or a range with --random-range", shell_word(name(input) + "=1")));
    }
    const DrawRange range = chosen ? range_of(*chosen, input) : own_range(input, shape, bindings);
    const Tensor values = draw(range, shape, random_);
    result_.has_draws = true;
    note(fmt::format("'{}' {}{} {}", name(input), name_of(type), to_string(shape), describe(range)));
    return convert_input(values, name(input), type);
  }

  const Model& model_;
  const ValueOptions& options_;
  const Bundle* bundle_;
  Variation variation_;
  std::mt19937_64 random_;
  std::set<std::string> noted_;
  InputValues result_;
};

}  // namespace

bool InputValues::have_one_shape() const {
  const auto is_like_first = [&](const Tensors& run) {
    return std::ranges::equal(run, runs[0], {}, &Tensor::shape, &Tensor::shape);
  };
  return std::ranges::all_of(runs, is_like_first);
}

InputValues gather_inputs(const Model& model, const ValueOptions& options, const Bundle* bundle, Draw draw,
                          Variation variation) {
  const OptionScope scope = model.options.in_force();
  return Gatherer(model, options, bundle, variation).run(draw);
}

}  // namespace tract
