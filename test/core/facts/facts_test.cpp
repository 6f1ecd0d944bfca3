#include <random>

#include "core/base/checked.h"
#include "core/facts/solver.h"
#include "test/support/catch.h"

using namespace tract;

namespace {

std::string simplified(std::string_view text) { return Dim::parse(text).to_string(); }

// A random expression, and its value for the bindings, worked out on plain integers.
std::pair<Dim, int64_t> random_dim(std::mt19937& random, const Bindings& bindings, int depth) {
  if (depth == 0) {
    const int64_t number = int64_t(random() % 12) - 3;
    const char* symbol = random() % 2 ? "N" : "S";
    return random() % 2 ? std::pair(Dim(number), number) : std::pair(Dim::symbol(symbol), bindings.at(symbol));
  }
  const auto [a, x] = random_dim(random, bindings, depth - 1);
  const auto [b, y] = random_dim(random, bindings, int(random() % depth));
  const int64_t divisor = 1 + int64_t(random() % 5);
  switch (random() % 8) {
    case 0: return {a + b, x + y};
    case 1: return {a - b, x - y};
    case 2: return {a * b, x * y};
    case 3: return {a / divisor, floor_div(x, divisor)};
    case 4: return {a % divisor, x - floor_div(x, divisor) * divisor};
    case 5: return {ceil_div(a, -divisor), -floor_div(x, divisor)};
    case 6: return {min(a, b), std::min(x, y)};
    default: return {max(a, b), std::max(x, y)};
  }
}

}  // namespace

TEST_CASE("dims simplify to one form") {
  CHECK(simplified("(S-3+1)/2") == "(S-2)/2");
  CHECK(simplified("7*N*7") == "N*49");
  CHECK(simplified("(4*N+2)/2") == "N*2+1");
  CHECK(simplified("S/2/3") == "S/6");
  CHECK(simplified("(N*S+N)/(S+1)") == "N");
  CHECK(simplified("max(S+1,0)") == "S+1");
  CHECK(simplified("max(S-2*(S/2),1)") == "1");
  CHECK(simplified("_+1") == "?");
  CHECK_THROWS_AS(Dim::parse("3*"), UsageError);
  CHECK_THROWS_WITH(Dim(INT64_MAX) * 2, ContainsSubstring("overflow"));
}

TEST_CASE("broadcasting never equates two symbols") {
  const Dim n = Dim::symbol("N"), s = Dim::symbol("S");
  CHECK(broadcast(n, 1) == n);
  CHECK(broadcast(n, 5) == Dim(5));
  CHECK(broadcast(n, s).bind({{"N", 1}, {"S", 4}}) == Dim(4));
  CHECK(broadcast(n, s).bind({{"N", 4}, {"S", 1}}) == Dim(4));
}

TEST_CASE("quotients lose their common factors") {
  CHECK(simplified("(H*1500*384)/(B*384)") == "(H*1500)/B");
  CHECK(simplified("(N*S*6+N*2)/(N*B*4)") == "(S*3+1)/(B*2)");
  CHECK(simplified("(S*broadcast(B,M)*384)/(B*384)") == "S*(broadcast(B,M)/B)");
  CHECK(simplified("broadcast(B,M)/B*B") == "broadcast(M,B)");
  CHECK(simplified("S*broadcast(B,M)/(S*(broadcast(B,M)/B))") == "B");
  CHECK(Dim::parse("broadcast(B,M)/B").bind({{"B", 0}, {"M", 1}}) == Dim(1));
}

TEST_CASE("nested broadcasts have one form") {
  CHECK(simplified("broadcast(broadcast(A,B),broadcast(C,A))") == simplified("broadcast(C,broadcast(B,A))"));
  CHECK(simplified("broadcast(S,S*K)") == "K*S");
  CHECK(simplified("broadcast(S*K*K,S*K)") == "K*S");
  CHECK(simplified("broadcast(A*B,broadcast(A,B))") == "broadcast(B,A)");
  CHECK(simplified("broadcast(M,B*6)") == "B*6");
  CHECK(simplified("broadcast(M,B*2+1)") == "broadcast(B*2+1,M)");
}

TEST_CASE("broadcasts and their quotients keep a dim's value wherever the sizes fit") {
  std::mt19937 random(2);
  int64_t stretched = 0;
  for (int trial = 0; trial < 1500; ++trial) {
    Bindings bindings;
    std::vector<std::pair<Dim, int64_t>> made = {{2, 2}};
    for (const char* symbol : {"A", "B", "C"})
      made.emplace_back(Dim::symbol(symbol), bindings[symbol] = Ints{0, 1, 1, 1, 3, 3}[random() % 6]);
    for (int step = 0; step < 16; ++step) {
      const auto [a, x] = made[random() % made.size()];
      const auto [b, y] = made[random() % made.size()];
      const auto choice = random() % 8;
      if (choice < 3 && (x == y || x == 1 || y == 1)) made.emplace_back(broadcast(a, b), x == 1 ? y : x);
      if ((choice == 3 || choice == 4) && x * y < 100) made.emplace_back(a * b, x * y);
      if ((choice == 5 || choice == 6) && y != 0) made.emplace_back(a / b, x / y);
      if (choice == 7) made.emplace_back(a + b, x + y);
      if (!made.back().first.is_known()) made.pop_back();
      const auto& [dim, value] = made.back();
      CAPTURE(a.to_string(), b.to_string(), dim.to_string(), bindings);
      REQUIRE(dim.bind(bindings).integer() == value);
      REQUIRE_FALSE((dim.is_at_least(value + 1) || dim.is_at_most(value - 1)));
      stretched += dim.to_string().starts_with("broadcast(A,B)/");
    }
  }
  CHECK(stretched > 0);
}

TEST_CASE("simplifying, bounding and printing keep a dim's value") {
  std::mt19937 random(1);
  for (int trial = 0; trial < 3000; ++trial) {
    const Bindings bindings = {{"N", random() % 9}, {"S", random() % 30}};
    const auto [dim, value] = random_dim(random, bindings, 4);
    if (!dim.is_known()) continue;
    CAPTURE(dim.to_string(), bindings);
    REQUIRE(dim.bind(bindings).integer() == value);
    REQUIRE(Dim::parse(dim.to_string()).bind(bindings).integer() == value);
    REQUIRE_FALSE((dim.is_at_least(value + 1) || dim.is_at_most(value - 1)));
  }
}

TEST_CASE("an equation is solved for whichever term is unknown") {
  Fact whole(Type::F32, Dims{10}), known(Type::F32, Dims{4}), open(Type::F32, Dims(1));
  Solver s;
  s.equals(Port(&whole).shape[0], Port(&known).shape[0] + Port(&open).shape[0] * 2);
  CHECK(open.to_string() == "f32[3]");
  CHECK_THROWS_AS(s.equals(Port(&whole).shape[0], Port(&known).shape[0]), Conflict);
  Fact odd(Type::F32, Dims(1));
  CHECK_THROWS_WITH(s.equals(Port(&open).shape[0], Port(&odd).shape[0] * 2), ContainsSubstring("multiple of 2"));
}

TEST_CASE("a shape and the vector of its dims fix each other") {
  Fact tensor(Type::F32, Dims{1, {}, {}}), vector(Type::I32, {});
  Solver s;
  s.equals(Port(&vector).value, Port(&tensor).shape);
  CHECK(vector.to_string() == "i32[3]");
  CHECK(to_string(*vector.dims()) == "[1,?,?]");

  Fact open, given = Fact::constant(Tensor::of<int32_t>({2}, {5, 6}));
  s.equals(Port(&given).value, Port(&open).shape);
  CHECK(open.to_string() == "?[5,6]");
}
