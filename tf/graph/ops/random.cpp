#include "tf/graph/ops/random.h"

#include "core/ops/state/random.h"
#include "tf/graph/ops/as_is.h"

namespace tract::tf {
namespace {

using enum ops::Distribution;
using Source = ops::Seeding::Source;

Importer drawing(ops::Distribution distribution, Source source) {
  return [=](Import& node) {
    const Attrs& a = node.attrs;
    const ops::Seeding seeding{source,
                               {a.integer("seed", 0), a.integer("seed2", 0)},
                               a.text(kRandomStreamAttribute, node.origin->name.c_str())};
    const Type type = distribution == Categorical ? a.type("output_dtype", Type::I64)
                                                  : a.type(a.has("Tout") ? "Tout" : "dtype", Type::F32);
    return node.add_as_is(ops::random(distribution, type, seeding));
  };
}

}  // namespace

void register_random(Registry& r) {
  struct Row {
    const char* op;
    int inputs;
    ops::Distribution distribution;
  };
  const auto add = [&](Source source, std::string_view limits, std::initializer_list<Row> rows) {
    for (const Row& row : rows) r.add(row.op, row.inputs, drawing(row.distribution, source)).limits = limits;
  };
  add(Source::Stream, {},
      {{"RandomUniform", 1, Uniform},
       {"RandomUniformInt", 3, UniformBetween},
       {"RandomStandardNormal", 1, Normal},
       {"TruncatedNormal", 1, TruncatedNormal},
       {"Multinomial", 2, Categorical},
       {"RandomShuffle", 1, Shuffle}});
  add(Source::SeedInput, {},
      {{"StatelessRandomUniform", 2, Uniform},
       {"StatelessRandomUniformInt", 4, UniformBetween},
       {"StatelessRandomNormal", 2, Normal},
       {"StatelessTruncatedNormal", 2, TruncatedNormal},
       {"StatelessMultinomial", 3, Categorical},
       {"StatelessRandomGammaV2", 3, Gamma}});
  add(Source::KeyInputs, "Philox",
      {{"StatelessRandomUniformV2", 4, Uniform},
       {"StatelessRandomUniformIntV2", 6, UniformBetween},
       {"StatelessRandomNormalV2", 4, Normal},
       {"StatelessTruncatedNormalV2", 4, TruncatedNormal},
       {"StatelessRandomGammaV3", 5, Gamma},
       {"StatelessShuffle", 4, Shuffle}});
  r.add("StatelessRandomUniformFullIntV2", 4,
        as_is([](const Attrs& a) { return ops::random(Uniform, a.type("dtype", Type::U64), {Source::KeyInputs}); }))
      .limits = "Philox";
  r.add("StatelessRandomGetKeyCounter", 1, as_is([] { return ops::random_key(false); }));
  r.add("StatelessRandomGetKeyCounterAlg", 1, as_is([] { return ops::random_key(true); }));
  r.add("StatelessRandomGetAlg", 0,
        [](Import& node) -> Outlets { return {node.constant(Type::I32, ops::kPhiloxAlgorithm)}; });
}

}  // namespace tract::tf
