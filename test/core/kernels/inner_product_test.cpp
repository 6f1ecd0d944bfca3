#include "core/kernels/inner_product/inner_product.h"

#include "test/core/kernels/layers.h"
#include "test/support/workers.h"

namespace tract::kernels {
namespace {

using namespace samples;

struct Operands {
  Operands(Dice& dice, size_t rows, size_t depth, size_t columns)
      : rows(rows), depth(depth), columns(columns), a(dice.floats(rows * depth)), b(dice.floats(depth * columns)) {}

  std::vector<float> multiplied(Product product = {}, bool plainly = false) const {
    const PackedMatrix packed({b.data(), depth, columns, columns});
    const PanelLayout& layout = packed.panels().layout;
    std::vector<float> c(rows * columns), cross_sums(cross_sum_floats(depth, layout.padded_columns()));
    const AlignedFloats scratch(inner_product_scratch_floats(layout, rows));
    product.rows = rows;
    product.a = a.data();
    product.a_stride = depth;
    product.c = c.data();
    product.c_stride = product.addend_stride = columns;
    survey_columns(packed.panels(), 1, cross_sums.data());
    plainly ? multiply(product, packed.panels())
            : multiply_by_inner_products(product, packed.panels(), {1, cross_sums.data()}, scratch.data());
    return c;
  }

  bool suit() const {
    const PackedMatrix packed({b.data(), depth, columns, columns});
    std::vector<float> cross_sums(cross_sum_floats(depth, packed.panels().layout.padded_columns()));
    survey_columns(packed.panels(), 1, cross_sums.data());
    return !std::isnan(cross_sums[0]);
  }

  /// The largest, over the norm of the output's row times that of its column.
  double error() const {
    const std::vector<float> c = multiplied();
    double largest = 0;
    for (size_t i = 0; i < c.size(); ++i) {
      double sum = 0, of_row = 0, of_column = 0;
      for (size_t k = 0; k < depth; ++k) {
        const double x = a[i / columns * depth + k], weight = b[k * columns + i % columns];
        sum += x * weight;
        of_row += x * x;
        of_column += weight * weight;
      }
      largest = std::max(largest, std::abs(c[i] - sum) / std::sqrt(of_row * of_column));
    }
    return largest;
  }

  size_t rows, depth, columns;
  std::vector<float> a, b;
};

TEST_CASE("Winograd's inner product agrees with plain sums, and has their NaNs and infinities") {
  for_each_seed(20, [](Dice& dice) {
    Operands operands(dice, dice.between(1, 20), dice.between(6, dice.chance(4) ? 2000 : 100), dice.between(1, 150));
    if (dice.chance(2)) dice.plant(operands.a);
    if (dice.chance(4)) dice.plant(operands.b);
    const std::vector<float> bias = dice.floats(operands.columns),
                             addend = dice.floats(operands.rows * operands.columns);
    const Product product = {.bias = dice.chance(2) ? bias.data() : nullptr,
                             .addend = dice.chance(2) ? addend.data() : nullptr,
                             .min = dice.chance(2) ? -1 : -kInf};
    require_close(operands.multiplied(product), operands.multiplied(product, true), 1e-5,
                  3e-7 * double(operands.depth) + 1e-5);
  });
}

TEST_CASE("the error of Winograd's inner product comes from an output's own row and column") {
  constexpr size_t kDepth = 1536, kColumns = 64;
  for_each_seed(2, [](Dice& dice) {
    Operands operands(dice, 8, kDepth, kColumns);
    const auto row = [&](size_t index) { return std::span(operands.a).subspan(index * kDepth, kDepth); };
    std::ranges::fill(row(0), 0.7F);
    row(1)[0] = row(1)[1] = 1e6F;  // the largest cross term that a row can have
    for (size_t k = 0; k < kDepth; ++k) {
      row(2)[k] = k % 6 == 4 ? -1.1F : 1.1F;  // cross terms that pile up
      row(3)[k] *= 1e-8F;
      row(4)[k] *= 1e7F;
      row(5)[k] *= 1e-25F;
      row(6)[k] *= 1e25F;
      operands.b[k * kColumns] /= 8.5F;
      operands.b[k * kColumns + 1] *= 6.5F;
    }
    REQUIRE(operands.suit());
    REQUIRE(operands.error() < 1e-5);
  });
}

TEST_CASE("Winograd's inner product gives exactly the bias for a row of zeros") {
  for_each_seed(1, [](Dice& dice) {
    Operands operands(dice, 5, 100, 64);
    std::fill_n(operands.a.begin(), operands.depth, 0);
    const std::vector<float> bias = dice.floats(operands.columns);
    const std::vector<float> biased = operands.multiplied({.bias = bias.data()});
    require_close(std::span(biased).first(64), bias, 0, 0);
    const std::vector<float> unbiased = operands.multiplied();
    REQUIRE(std::none_of(unbiased.begin(), unbiased.begin() + 64, [](float x) { return x != 0 || std::signbit(x); }));
  });
}

TEST_CASE("Winograd's inner product leaves alone the weights that plain sums serve better") {
  constexpr size_t kDepth = 96, kColumns = 64;
  Dice dice(3);
  Operands operands(dice, 5, kDepth, kColumns);
  const auto change_column = [&](auto change) {
    for (size_t k = 0; k < kDepth; ++k) operands.b[k * kColumns + 2] = change(operands.b[k * kColumns + 2], k);
  };
  for_each_isa([&] { REQUIRE(operands.suit()); });
  SECTION("whole numbers") {
    change_column([](float w, size_t) { return w < 0 ? std::floor(w) : std::ceil(w); });
  }
  SECTION("one magnitude") {
    change_column([](float w, size_t) { return std::copysign(0.9F, w); });
  }
  SECTION("a column of zeros") {
    change_column([](float, size_t) { return 0.0F; });
  }
  SECTION("a much larger column") {
    change_column([](float w, size_t) { return 10 * w; });
  }
  SECTION("a mask") {
    change_column([](float w, size_t k) { return k < kDepth / 4 ? 0 : w; });
  }
  SECTION("an input in other units") {
    for (size_t column = 0; column < kColumns; ++column) operands.b[5 * kColumns + column] *= 1e-6F;
  }
  for_each_isa([&] { REQUIRE_FALSE(operands.suit()); });
}

TEST_CASE(
    "a wide and deep layer gives the same bits as it packs its weights, once they are stored, and on any threads") {
  const test::WorkersMustRun workers;
  for_each_seed(4, [](Dice& dice) {
    const size_t kernel = dice.chance(2) ? 3 : 1, inputs = dice.between(70, 330), outputs = dice.between(80, 300);
    const WindowGeometry window = {.x = draw_axis(dice, kernel, 2, 1, 30)};
    const Convolution conv = {draw_filter(dice, 1, kernel, inputs, outputs), draw_epilogue(dice, outputs), window, 1,
                              inputs};
    const auto plain = std::make_shared<Filter>(conv.filter->taps(), std::vector<float>(), dice.floats(outputs));
    for (const auto& filter : {conv.filter, std::shared_ptr<const Filter>(plain)}) {
      Convolution variant = conv;
      variant.filter = filter;
      const std::vector<float> input = dice.floats(window.input_pixels() * inputs);
      require_layer_gives(*prepare_convolution(variant), {.input = {input.data(), inputs}},
                          plain_convolution(variant, input), outputs, conv.epilogue, dice);
    }
  });
}

}  // namespace
}  // namespace tract::kernels
