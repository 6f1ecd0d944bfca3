#include <nlohmann/json.hpp>

#include "core/tensor/npy.h"
#include "test/support/catch.h"
#include "test/support/graph_text.h"
#include "test/support/program.h"
#include "test/support/tensors.h"

namespace tract::test {
namespace {

template <class T>
std::string raw(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

// y[t] = x[t - 1] + x[t] + `ahead` * x[t + 1], with zeros beyond the ends; `total` is its sum.
std::string smoother(float ahead = 1) {
  return GraphText()
      .input("x", "1,?,1,1")
      .constant("w", floats({3, 1, 1, 1}, {1, 1, ahead}))
      .node("y", "Conv2D", {"x", "w"}, list_attribute("strides", {1, 1, 1, 1}) + text_attribute("padding", "SAME"))
      .constant("time", ints({}, {1}))
      .node("total", "Sum", {"y", "time"})
      .text();
}

struct Streaming : Scratch {
  Streaming() {
    write("m.pbtxt", smoother());
    write("in.raw", raw<float>({1, 2, 4, 8, 16}));
  }
  /// `pulsed N` in the command stands for tract on the model, with that pulse.
  Outcome operator()(const std::string& command) const {
    return shell("pulsed() { tract ${MODEL:-m.pbtxt} -i x:1,S,1,1,f32 --output-node y --pulse \"$@\"; }; " + command);
  }
  const std::string expected = raw<float>({3, 7, 14, 28, 24});
};

bool mentions(const std::string& text, const std::string& part) { return text.find(part) != std::string::npos; }

TEST_CASE("a pipe gives the whole output, for any pulse") {
  const Streaming run;
  for (const std::string pulse : {"1", "2", "S=64"})
    CHECK(run("pulsed " + pulse + " run --stream-io < in.raw").out == run.expected);
  CHECK(run("pulsed 2 run --stream-io < /dev/null").exit_code == 0);
  run.write("in.s16", raw<int16_t>({16384, 16384, 8192}));
  CHECK(run("pulsed 2 run --stream-io --stream-format s16 < in.s16").out == raw<float>({1, 1.25, 0.75}));
  CHECK(run("pulsed 2 run --stream-io --stream-format s16 --stream-output-format s16 < in.s16").out ==
        raw<int16_t>({32767, 32767, 24576}));
}

TEST_CASE("a frame is written before the input ends") {
  const Outcome outcome = Streaming()(
      "mkfifo to from; pulsed 1 run --stream-io < to > from & exec 3> to 4< from; "
      "head -c 6 in.raw >&3; tail -c +7 in.raw | head -c 2 >&3; timeout 20 head -c 4 <&4");
  CHECK(outcome.out == raw<float>({3}));
}

TEST_CASE("a partial last frame fails, after the whole ones") {
  const Streaming run;
  const Outcome outcome = run("(cat in.raw; printf ab) | pulsed 2 run --stream-io");
  CHECK(outcome.exit_code == 3);
  CHECK(outcome.out == run.expected);
  CHECK(mentions(outcome.err, "partial frame, 2 of 4 bytes"));
}

TEST_CASE("a suspended stream resumes, also with another pulse") {
  const Streaming run;
  const std::string first = run("head -c 12 in.raw | pulsed 2 run --stream-io --save-state s").out;
  CHECK(first == raw<float>({3}));
  for (const std::string pulse : {"1", "2", "5"})
    CHECK(first + run("tail -c 8 in.raw | pulsed " + pulse + " run --stream-io --load-state s").out == run.expected);

  run.write("rest.npy", encode_npy(floats({1, 2, 1, 1}, {8, 16})));
  const Outcome rest = run("pulsed 2 run -i x:@rest.npy --load-state s --json");
  CHECK(nlohmann::json::parse(rest.out)["outputs"][0]["values"] == nlohmann::json({7, 14, 28, 24}));

  run.write("other.pbtxt", smoother(2));
  run.write("cut", run.read("s").substr(0, 200));
  run("tract m.pbtxt run -R --set x_1=3 --save-outputs foreign");
  for (const auto& [command, message] : {std::pair{"MODEL=other.pbtxt pulsed 2 --load-state s", "another model"},
                                         {"pulsed 2 --load-state cut", "truncated"},
                                         {"pulsed 2 --load-state foreign", "not the state of a stream"},
                                         {"pulsed 2 --save-state no/such", "cannot write"}}) {
    const Outcome outcome = run(std::string(command) + " run --stream-io < in.raw");
    CAPTURE(command, outcome.err);
    CHECK(outcome.exit_code == 3);
    CHECK(outcome.out.empty());
    CHECK(mentions(outcome.err, message));
  }
}

TEST_CASE("a closed pipe keeps the state, and says what is lost") {
  const Streaming run;
  const std::string command = "head -c 4000000 /dev/zero | pulsed 64 run --stream-io ",
                    end = " | head -c 1; exit ${PIPESTATUS[1]}";
  const Outcome outcome = run(command + "--save-state s" + end);
  CHECK(outcome.exit_code == 3);
  CHECK(mentions(outcome.err, "standard output was closed"));
  CHECK(run("pulsed 2 run --stream-io --load-state s < in.raw").exit_code == 0);
  CHECK(run(command + end).exit_code == 0);
}

TEST_CASE("dump, bench and compare take a pulse") {
  const Streaming run;
  const auto json = [&](const std::string& command) { return nlohmann::json::parse(run(command + " --json").out); };
  const nlohmann::json pulse = json("pulsed 4 dump")["pulse"];
  CHECK(pulse["latency"] == 1);
  CHECK(pulse["state_bytes"] == 8);
  CHECK(pulse["outputs"][0] == R"({"name":"y","axis":1,"pulse":4,"delay":1,"length":"S"})"_json);
  CHECK(json("pulsed 4 bench --max-loops 3")["inputs"][0]["shape"] == nlohmann::json({1, 4, 1, 1}));
  const nlohmann::json compared = json("pulsed 4 compare --stream -R --set S=13");
  CHECK(compared["passed"] == true);
  CHECK(compared["compared"]["elements"] == 13);
}

TEST_CASE("streaming flags are honoured or refused") {
  const auto [command, code, message] = GENERATE(table<std::string, int, std::string>({
      {"tract m.pbtxt -i x:1,S,1,1,f32 --pulse 2", 3, "streams as far as --output-node y"},
      {"tract m.pbtxt --pulse 2", 2, "--pulse x_1=2"},
      {"tract m.pbtxt --pass pulse", 2, "needs --pulse"},
      {"tract m.pbtxt run --stream-io", 2, "need --pulse"},
      {"pulsed 0", 2, "less than 1"},
      {"pulsed 2 --pass type", 2, "before the stage pulse"},
      {"pulsed 2 optimize", 2, "--pulse"},
      {"pulsed 2 run -R --steps", 2, "--pulse"},
      {"pulsed 2 run --stream-io --json", 2, "--json"},
      {"pulsed 2 run --stream-io --save-outputs o.npz", 2, "--stream-io"},
      {"pulsed 2 run -R --stream-format s16", 2, "needs --stream-io"},
  }));
  const Outcome outcome = Streaming()(command + " < in.raw");
  CAPTURE(command, outcome.err);
  CHECK(outcome.exit_code == code);
  CHECK(mentions(outcome.err, message));
}

}  // namespace
}  // namespace tract::test
