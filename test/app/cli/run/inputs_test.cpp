// Pictures, sound and labels, through the program.
#include <cmath>

#include "core/base/files.h"
#include "core/media/picture.h"
#include "core/media/sound.h"
#include "core/ops/state/table.h"
#include "core/tensor/npy.h"
#include "test/support/catch.h"
#include "test/support/graph_text.h"
#include "test/support/program.h"
#include "test/support/tensors.h"

using namespace tract;
using namespace tract::test;
using namespace std::string_literals;

namespace {

// A model that gives back its input.
class Echo : public Scratch {
 public:
  explicit Echo(const std::string& dims, Type type = Type::F32) {
    write("m.pbtxt", GraphText().input("x", dims, type).node("y", "Identity", {"x"}).text());
  }
  Outcome run(const std::string& options) const { return shell("tract m.pbtxt run " + options); }

  // The type, shape and values that the file becomes, on one line; or the error.
  std::string values(const std::string& file, const std::string& options = {}) const {
    write("a file", file);
    const Outcome outcome = shell("set -o pipefail; tract m.pbtxt run --dump -i 'x:@a file' " + options +
                                  " | sed -n '/^y /,$p' | sed 's/  min .*//' | xargs");
    return outcome.exit_code == 0 ? outcome.out.substr(2, outcome.out.size() - 3) : outcome.err;
  }
};

std::string png(Shape shape, const Ints& values, Type type = Type::U8) {
  return media::encode_png(ints(std::move(shape), values, type));
}

std::string wav(Shape shape, const std::vector<float>& samples, int64_t rate = 8000) {
  return media::encode_wav({floats(std::move(shape), samples), rate});
}

std::string little_endian(std::initializer_list<uint32_t> words) {
  return {reinterpret_cast<const char*>(words.begin()), 4 * words.size()};
}

// Of one row. `table` is a palette or masks.
std::string bmp(uint32_t width, uint32_t bits, uint32_t coding, const std::string& table, const std::string& row) {
  return "BM" +
         little_endian({0, 0, 54 + uint32_t(table.size()), 40, width, 1, 1 + (bits << 16), coding, 0, 0, 0, 0, 0}) +
         table + row;
}

std::string example(const std::string& name) { return source_path("docs/examples/" + name); }

}  // namespace

TEST_CASE("typed values find their input by name, and keep its axes") {
  const Scratch scratch;
  scratch.write("m.pbtxt", GraphText().input("a", "").input("B", "").node("y", "Sub", {"a", "B"}).text());
  for (const std::string words : {"-i B=1 -i a=10", "-i B:0=1 -i a:0=10", "-i =10 -i f32=1", "-i B=1 -i =10"})
    CHECK_THAT(scratch.shell("tract m.pbtxt run " + words).out,
               ContainsSubstring("y f32[]") && ContainsSubstring(" 9\n"));
  CHECK_THAT(scratch.shell("tract m.pbtxt run -i b=1 -i a=10").err, ContainsSubstring("did you mean 'B'"));

  const auto shown = [](const std::string& dims, const std::string& words) {
    const Outcome outcome = Echo(dims).run(words);
    return outcome.out + outcome.err;
  };
  CHECK_THAT(shown("...", "-i x:1,_=5,6,7"), ContainsSubstring("y f32[1,3]"));
  CHECK_THAT(shown("...", "-i 3=5,6,7"), ContainsSubstring("y f32[3]"));
  CHECK_THAT(shown("?,2", "-i x=1,2,3,4"), ContainsSubstring("y f32[2,2]"));
  CHECK_THAT(shown("?,2", "-i x=1"), ContainsSubstring("y f32[1,2]"));
  CHECK_THAT(shown("?,?", "--fix x=5,6,7"), ContainsSubstring("y f32[1,3]"));
  CHECK_THAT(shown("?,2", "-i x=1,2,3"), ContainsSubstring("3 values do not fit f32[?,2]"));
  CHECK_THAT(shown("1,?,?", "-i x=1,2,3,4"), ContainsSubstring("more than one way"));
}

TEST_CASE("each kind of BMP gives its colours, while the decoding ops keep TensorFlow's") {
  const std::string palette = little_endian({0x0000ff, 0xff0000});
  const Echo echo("?,?,3", Type::U8);
  for (const std::string& file :
       {bmp(3, 8, 0, palette, "\1\1\0\0"s), bmp(3, 4, 0, palette, "\x11\0\0\0"s), bmp(3, 1, 0, palette, "\xc0\0\0\0"s),
        bmp(3, 8, 1, palette, "\2\1\1\0\0\1"s), bmp(3, 4, 2, palette, "\0\3\x11\0\0\1"s),
        bmp(3, 16, 0, "", "\0\x7c\0\x7c\x1f\0\0\0"s), bmp(3, 24, 0, "", "\0\0\xff\0\0\xff\xff\0\0\0\0\0"s),
        bmp(3, 16, 3, little_endian({0xf800, 0x7e0, 0x1f}), "\0\xf8\0\xf8\x1f\0\0\0"s),
        bmp(3, 32, 0, "", little_endian({0xff0000, 0xff0000, 0xff})),
        bmp(3, 32, 3, little_endian({0xff, 0xff00, 0xff0000}), little_endian({0xff, 0xff, 0xff0000})),
        "BM" + little_endian({0, 0, 32, 12, 0x10003, 0x10001}) + "\xff\0\0\0\0\xff\xc0\0\0\0"s}) {
    CAPTURE(file.size(), int(file[28]), int(file[30]));
    CHECK(echo.values(file) == "u8[1,3,3] 255, 0, 0 255, 0, 0 0, 0, 255");
    CHECK_THAT(echo.values(file.substr(0, file.size() - 3)), ContainsSubstring("truncated"));
  }
  CHECK_THAT(echo.values(bmp(1, 8, 0, palette, "\2\0\0\0"s)), ContainsSubstring("a colour that it does not have"));
  CHECK(media::decode_picture(bmp(3, 8, 0, palette, "\1\1\0\0"s), {}).ints() == Ints{1, 1, 0});
}

TEST_CASE("a picture of 16 bits keeps its numbers in an input that can hold them") {
  const std::string deep = png({1, 3, 1}, {1, 1000, 65535}, Type::U16);
  CHECK(Echo("?,?", Type::U16).values(deep) == "u16[1,3] 1, 1000, 65535");
  CHECK(Echo("?,?", Type::I32).values(deep) == "i32[1,3] 1, 1000, 65535");
  CHECK(Echo("?,?", Type::U8).values(deep) == "u8[1,3] 0, 4, 255");
  CHECK(Echo("?,?", Type::U16).values(png({1, 2, 1}, {7, 255})) == "u16[1,2] 7, 255");
  CHECK_THAT(Echo("?,?", Type::I16).values(deep), ContainsSubstring("do not all fit i16"));
}

TEST_CASE("a picture's clear parts show the background") {
  const std::string drawing = png({1, 3, 4}, {0, 0, 0, 255, 0, 0, 0, 51, 9, 9, 9, 0});
  const Echo grey("?,?", Type::U8), colour("?,?,3", Type::U8);
  CHECK(grey.values(drawing) == "u8[1,3] 0, 204, 255");
  CHECK_THAT(grey.run("-i 'x:@a file'").out, ContainsSubstring("blended onto white (see --background)"));
  CHECK(grey.values(drawing, "--background black") == "u8[1,3] 0, 0, 0");
  for (const char* option : {"--background '#ff0005'", "--background 255,0,5"})
    CHECK(colour.values(png({1, 1, 2}, {0, 51}), option) == "u8[1,1,3] 204, 0, 4");
  CHECK(Echo("?,?,4", Type::U8).values(drawing) == "u8[1,3,4] 0, 0, 0, 255 0, 0, 0, 51 9, 9, 9, 0");
  CHECK(Echo("1,1,1,1", Type::U8).values(png({1, 2, 2}, {55, 255, 0, 0})) == "u8[1,1,1,1] 155");
  CHECK_THAT(grey.values(png({1, 2, 2}, {255, 255, 0, 0})), ContainsSubstring("--background black"));
  // Two pixels, of which the second has the clear colour.
  const std::string gif = "GIF89a\2\0\1\0\x80\0\0\0\0\0\0\0\0!\xf9\4\1\0\0\1\0,\0\0\0\0\2\0\1\0\0\2\2\x44\x0a\0;"s;
  CHECK(grey.values(gif) == "u8[1,2] 0, 255");
  CHECK(media::decode_picture(gif, {}).ints() == Ints(6, 0));
  for (const char* slip : {"-R --background white", "-i 'x:@a file' --background 1,2,300"})
    CHECK(grey.run(slip).exit_code == 2);
}

TEST_CASE("a picture takes the input's layout") {
  const std::string rgb = png({1, 2, 3}, {1, 2, 3, 4, 5, 6}), grey = png({2, 2, 1}, {1, 2, 3, 4});
  CHECK(Echo("?,?,?,3", Type::U8).values(rgb) == "u8[1,1,2,3] 1, 2, 3 4, 5, 6");
  CHECK(Echo("...", Type::U8).values(rgb, "--bgr") == "u8[1,1,2,3] 3, 2, 1 6, 5, 4");
  CHECK(Echo("1,3,?,?", Type::U8).values(rgb) == "u8[1,3,1,2] 1, 4 2, 5 3, 6");
  CHECK(Echo("?,?,4", Type::U8).values(rgb) == "u8[1,2,4] 1, 2, 3, 255 4, 5, 6, 255");
  CHECK(Echo("?,4", Type::U8).values(grey) == "u8[1,4] 1, 2, 3, 4");
  CHECK(Echo("2,2", Type::I8).values(grey) == "i8[2,2] -127, -126 -125, -124");
  CHECK(Echo("2,1,1,3", Type::U8).values(png({1, 1, 2}, {7, 255})) == "u8[2,1,1,3] 7, 7, 7 7, 7, 7");
  CHECK(Echo("1,1,1", Type::U8).values(png({1, 1, 3}, {100, 0, 200})) == "u8[1,1,1] 53");
  CHECK_THAT(Echo("?,10").values(grey), ContainsSubstring("a picture does not fit f32[?,10]"));
}

TEST_CASE("a picture is resized and scaled as asked") {
  const std::string wide = png({2, 4, 1}, {0, 40, 80, 200, 0, 40, 80, 200});
  const Echo square("1,2,2,1", Type::U8), pixel("1,1,1,3");
  CHECK(square.values(wide) == "u8[1,2,2,1] 20 140 20 140");
  CHECK(square.values(wide, "--fit crop") == "u8[1,2,2,1] 40 80 40 80");
  CHECK(square.values(wide, "--antialias") == "u8[1,2,2,1] 29 126 29 126");
  CHECK(Echo("1,5,1,1", Type::U8).values(png({1, 1, 1}, {9}), "--fit pad") == "u8[1,5,1,1] 0 0 9 0 0");
  const std::string colour = png({1, 1, 3}, {0, 51, 255});
  CHECK(pixel.values(colour) == "f32[1,1,1,3] 0, 0.2, 1");
  CHECK(pixel.values(png({1, 1, 3}, {0, 13107, 65535}, Type::U16), "--pixel-range -1..1") ==
        "f32[1,1,1,3] -1, -0.6, 1");
  CHECK(pixel.values(colour, "--pixel-range 0..255 --bgr --mean 5,1,0 --std 2") == "f32[1,1,1,3] 125, 25, 0");
  CHECK_THAT(pixel.run("-i 'x:@a file' --mean 3").out,
             ContainsSubstring("'x' is 'a file': 1x1 RGB PNG, scaled to 0..1 (see --pixel-range), minus 3"));
  for (const char* slip : {"-R --bgr", "-R --sample-rate 8000", "-i 'x:@a file' --mean 1,2", "-i 'x:@a file' --std 0",
                           "-R --png-range 0..1"}) {
    CHECK(pixel.run(slip).exit_code == 2);
  }
}

TEST_CASE("a photo is turned as its EXIF data say") {
  // 16 wide and 8 high, black on the left and white on the right.
  const std::string photo(read_file(source_path("test/data/halves.jpg")).bytes);
  const auto turned = [&](char orientation) {
    return photo.substr(0, 2) + "\xff\xe1\0\x1e"s + "Exif\0\0MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0"s +
           orientation + "\0\0"s + photo.substr(2);
  };
  const Echo corners("1,2,2,1", Type::U8);
  const std::string expected[] = {"0 1 0 1", "1 0 1 0", "1 0 1 0", "0 1 0 1",
                                  "0 0 1 1", "0 0 1 1", "1 1 0 0", "1 1 0 0"};
  for (char orientation = 1; orientation <= 8; ++orientation) {
    CHECK(corners.values(turned(orientation), "--pixel-range 0..1") == "u8[1,2,2,1] " + expected[orientation - 1]);
  }
  CHECK_THAT(corners.values(photo.substr(0, photo.size() - 4)),
             ContainsSubstring("cannot read 'a file': the JPEG file is damaged"));
}

TEST_CASE("a sound takes the input's length and channels") {
  const std::string stereo = wav({3, 2}, {0.5, 0, -1, -0.5, 0.25, 0.25});
  CHECK(Echo("?").values(stereo) == "f32[3] 0.25, -0.75, 0.25");
  CHECK(Echo("?,?").values(stereo) == "f32[1,3] 0.25, -0.75, 0.25");
  CHECK(Echo("?,2", Type::I16).values(stereo) == "i16[3,2] 16384, 0 -32768, -16384 8192, 8192");
  CHECK(Echo("1,2,?").values(stereo) == "f32[1,2,3] 0.5, -1, 0.25 0, -0.5, 0.25");
  CHECK(Echo("?,9,1").values(stereo) == "f32[1,9,1] 0.25 -0.75 0.25 0 0 0 0 0 0");
  CHECK_THAT(Echo("?,49,10").values(stereo), ContainsSubstring("do not fit f32[?,49,10]"));
  CHECK_THAT(Echo("?").values(stereo.substr(0, 50)), ContainsSubstring("the WAV file is truncated"));
  CHECK_THAT(Echo("?", Type::U16).values(stereo), ContainsSubstring("signed 16-bit samples do not fit u16"));
  CHECK(Echo("?", Type::String).values("any") == "string[1] any");
}

TEST_CASE("WAV files of each depth give the same samples") {
  const auto file = [](char coding, char bits, const std::string& data) {
    return "RIFF\0\0\0\0WAVELIST\x01\0\0\0x\0fmt \x10\0\0\0"s + coding + "\0\x01\0\x40\x1f\0\0\0\0\0\0\0\0"s + bits +
           "\0data\xff\xff\xff\xff"s + data;
  };
  for (const std::string& bytes :
       {file(1, 8, "\xc0\0"s), file(1, 24, "\0\0\x40\0\0\x80"s), file(3, 32, "\0\0\0\x3f\0\0\x80\xbf"s)}) {
    CHECK(difference(media::decode_wav(bytes).samples, floats({2, 1}, {0.5, -1})) == "");
  }
  CHECK_THROWS_WITH(media::decode_wav(file(7, 8, "ab")), ContainsSubstring("coding 7"));
}

TEST_CASE("a WAV file without a data size is read to its end") {
  const std::string whole = wav({2, 1}, {0.5, -1});
  const auto sized = [&](uint32_t size) { return whole.substr(0, 40) + little_endian({size}); };
  for (const uint32_t size : {0U, 0x7ffff000U, 0x80000000U, 0xffffffffU})
    CHECK(Echo("?").values(sized(size) + whole.substr(44)) == "f32[2] 0.5, -1");
  CHECK(media::decode_wav(sized(0) + "LIST\4\0\0\0INFO"s, media::ZeroSize::IsUnset).samples.size() == 0);
  CHECK(media::decode_wav(sized(0) + whole.substr(44)).samples.size() == 0);
}

TEST_CASE("the chunks after a WAV file's unsized samples are not sound") {
  const std::string whole = wav({2, 1}, {0.5, -1});
  const auto file = [&](uint32_t size, const std::string& tail) {
    return whole.substr(0, 40) + little_endian({size}) + whole.substr(44) + tail;
  };
  const std::string list = "LIST\4\0\0\0INFO"s;
  for (const uint32_t size : {0U, 0xffffffffU}) {
    for (const std::string& tail : {list, "id3 \1\0\0\0x"s, "id3 \1\0\0\0x\0"s + list + "mine\2\0\0\0ab"s})
      CHECK(Echo("?").values(file(size, tail)) == "f32[2] 0.5, -1");
  }
  for (const std::string& samples : {"loud\0\0\0\0"s, "LIST\7\0\0\0"s})
    CHECK(media::decode_wav(file(0, samples), media::ZeroSize::IsUnset).samples.size() == 6);
}

TEST_CASE("resampling keeps a tone, and drops one that the new rate cannot hold") {
  std::vector<float> samples(4410);
  const auto tone = [](double hz, double time) { return float(0.4 * std::sin(2 * M_PI * hz * time)); };
  for (size_t i = 0; i < samples.size(); ++i)
    samples[i] = tone(440, double(i) / 44100) + tone(15000, double(i) / 44100);
  const Echo echo("?");
  echo.write("in.wav", wav({4410, 1}, samples, 44100));
  REQUIRE(echo.run("-i x:@in.wav --sample-rate 16000 --save-outputs-npz out.npz").exit_code == 0);
  const Tensor got = Npz(echo.path("out.npz")).read(0);
  REQUIRE(got.size() == 1600);
  for (int i = 10; i < 1590; i += 79) CHECK(got.values<float>()[i] == Approx(tone(440, i / 16000.0)).margin(0.003));
}

TEST_CASE("label files are read as people save them") {
  const Echo echo("1,3");
  const auto best = [&](const std::string& labels, const std::string& options = {}) {
    echo.write("labels", labels);
    const Outcome outcome = echo.run("-i x:1,3,f32=1,3,2 --top 1 --labels labels " + options);
    return outcome.out + outcome.err;
  };
  for (const char* labels :
       {"ant\nbig cat, wild\ndog\n",
        "\xef\xbb\xbf"
        "ant\r\nbig cat, wild \r\ndog\r\n\r\n",
        "ant\rbig cat, wild\rdog",
        "\nant\n\nbig cat, wild\n\ndog",
        "\n\"big cat, wild\"\ndog",
        "0 ant\n1 big cat, wild\n2 dog",
        "1\tant\n2\tbig cat, wild\n3\tdog",
        "1: big cat, wild\n2: dog",
        "{0: 'ant',\n 1: 'big cat, wild',\n 2: 'dog'}",
        "index,mid,name\n0,/m/a,ant\n1,/m/c,\"big cat, wild\"\n2,/m/d,dog",
        R"(["ant", "big cat, wild", "dog"])",
        R"({"0": ["n1", "ant"], "1": ["n2", "big cat, wild"], "2": ["n3", "dog"]})",
        R"({"dog": 2, "ant": 0, "big cat, wild": 1})",
        R"({"id2label": {"0": "ant", "1": "big cat, wild", "2": "dog"}})",
        "2 dog\n0 ant\n1 big cat, wild",
        "dog 2\nant 0\nbig cat, wild 1",
        "names:\n  2: dog\n  1: big cat, wild\n  0: ant",
        "\"id\",\"name\"\n\"1\",\"big cat, wild\"\n\"0\",\"ant\"\n\"2\",\"dog\"",
        "\"big cat, wild\",1\nant,0\ndog,2",
        "sep=;\nOur classes;;\n;;\nName;Count;ID;\nbig cat, wild;0;1,0;\nant;1;0,0;\ndog;2;2,0;\n;;\n",
        ",id,name,notes\n0,2,dog,\n1,1,\"big cat, wild\",\"two\nlines\"\n2,0,ant,small",
        ",0\n2.0,dog\n0.0,ant\n1.0,\"big cat, wild\"",
        "```json\n[\"ant\", \"big cat, wild\", \"dog\"]\n```\n",
        "label\nant\nbig cat, wild\ndog",
        "{'dog': 2, 'big cat, wild': 1, \"ant's\": 0}",
        "CLASSES = ['ant', 'big cat, wild', 'dog',]",
        "{2: 'dog', 0: 'ant', 1: 'big cat, wild'}",
        "[('dog', 2), ('ant', 0), ('big cat, wild', 1)]",
        R"([{"id": 2, "name": "dog"}, {"id": 0, "name": "ant"}, {"id": 1, "name": "big cat, wild"}])"}) {
    CAPTURE(labels);
    CHECK(best(labels) == "y f32[1,3]\n  3          big cat, wild (class 1)\n");
  }
  CHECK_THAT(best("ant, cat, dog\n"), ContainsSubstring(" cat (class 1)"));
  CHECK_THAT(best("7\n8\n9\n"), ContainsSubstring(" 8 (class 1)"));
  CHECK_THAT(best("stage 1\nstage 2\nstage 3\n"), ContainsSubstring(" stage 2 (class 1)"));
  CHECK_THAT(best("1 euro\n10 cent\n2 euro\n"), ContainsSubstring(" 10 cent (class 1)"));
  CHECK_THAT(best("50 mph\n30 mph\n70 mph\n"), ContainsSubstring(" 30 mph (class 1)"));
  CHECK_THAT(best("0,a\n1,\"12\"\" disc\"\n2,c"), ContainsSubstring(" 12\" disc (class 1)"));
  for (const char* heading : {",class_idx,species", R"("","code","animal")", R"("","target","animal")",
                              "Unnamed: 0,species_id,species", "Nr,Klasse,Bezeichnung", "id,label,name"}) {
    CAPTURE(heading);
    CHECK_THAT(best(heading + "\n0,2,c\n1,0,a\n2,1,b"s), ContainsSubstring(" b (class 1)"));
  }
  for (const char* heading : {"ClassId,SignName,Notes", "id,sign_name,maker", "id,species,file_name"}) {
    CAPTURE(heading);
    CHECK_THAT(best(heading + "\n2,c,z\n0,a,x\n1,b,y"s), ContainsSubstring(" b (class 1)"));
  }
  CHECK_THAT(best("id,label\n0,1\n1,2\n2,0"), ContainsSubstring(" 2 (class 1)"));
  CHECK_THAT(best(",kind,name\n0,0,a\n1,1,b\n2,2,c"), ContainsSubstring(" b (class 1)"));
  CHECK_THAT(best(",kind,name\n0,2,c\n1,0,a\n2,1,b"), ContainsSubstring("either column 1 or column 2 ('kind') could"));
  CHECK_THAT(best("index,class,name\n0,2,c\n1,0,a\n2,1,b"), ContainsSubstring("('index') or column 2 ('class')"));
  CHECK_THAT(best("0 a\n1 b\n1 c"), ContainsSubstring("class 1 is both 'b' and 'c'"));
  CHECK_THAT(best("0,a\n,b\n2,c"), ContainsSubstring("the row ', b' has no class number"));
  CHECK_THAT(best("{'a': 0, 'b: 1, 'c': 2}"), ContainsSubstring("labels of 'labels'"));
  CHECK_THAT(best("a\ncaf\xe9\nc"), ContainsSubstring("line 2 is not UTF-8"));
  CHECK_THAT(best("cat\ndog\n"), ContainsSubstring("has 2 labels, which fit no output: 'y' is f32[1,3]"));
  CHECK_THAT(best("cat\ndog\n", "--label-offset 1"), ContainsSubstring(" cat (class 1)"));
  CHECK_THAT(best("a\0b\0"s), ContainsSubstring("is not UTF-8"));
  CHECK_THAT(best("a\n\x1b[2J\nc"), !ContainsSubstring("\x1b"));
  CHECK_THAT(best("a\nb\nc", "--json | tr -d ' \n'"),
             ContainsSubstring(R"("top":[[{"class":1,"score":3.0,"label":"b"}]])"));
  const Echo classes("2", Type::I64);
  classes.write("labels", "a\nb\nc");
  CHECK(classes.run("-i x:2,i64=2,0 --labels labels").out == "y i64[2]\n  c (class 2)\n  a (class 0)\n");
  classes.write("labels", "name\na\nb\nc");
  CHECK_THAT(classes.run("-i x=2,0 --labels labels").err, ContainsSubstring("may be a heading or a class"));
  CHECK_THAT(classes.run("-i x=2,0 --labels labels --label-offset -1").out, ContainsSubstring("c (class 2)"));
}

TEST_CASE("an output is saved as a picture") {
  const Echo echo("1,1,3,1");
  const auto saved = [&](const std::string& options) {
    REQUIRE(echo.run("-i x:1,1,3,1,f32=" + options).exit_code == 0);
    return media::decode_picture(echo.read("y.png"), {}).ints();
  };
  CHECK(saved("0,0.2,1.01 --save-png y.png") == Ints{0, 51, 255});
  CHECK(saved("-1,-0.6,1 --save-png y=y.png") == Ints{0, 51, 255});
  CHECK(saved("-3,51,200 --save-png y.png") == Ints{0, 51, 200});
  CHECK(saved("5,6,10 --save-png y.png") == Ints{0, 51, 255});
  CHECK(saved("0,1,nan --save-png y.png --png-range 0..5") == Ints{0, 51, 0});
  CHECK(echo.run("-R --save-png z=y.png").exit_code == 2);
  CHECK(Echo("7").run("-R --save-png y.png").exit_code == 2);
}

TEST_CASE("the manual's photo and clip get their labels") {
  const auto best = [](const std::string& model, const std::string& file) {
    return Scratch()
        .shell("tract '" + example(model + ".pb") + "' run -i '@" + example(file) + "' --top 1 --labels '" +
               example(model + ".txt") + "'")
        .out;
  };
  CHECK_THAT(best("digits", "seven.png"), ContainsSubstring(" seven (class 7)"));
  CHECK_THAT(best("keywords", "up.wav"), ContainsSubstring(" up (class 1)"));
}

TEST_CASE("the page of ops is current") {
  INFO("write it anew with: tract list-ops --markdown > docs/ops.md");
  CHECK(Scratch().shell("tract list-ops --markdown | diff - '" + source_path("docs/ops.md") + "'").out == "");
}

TEST_CASE("a table cannot give one key two values") {
  CHECK_THROWS_WITH(ops::Table::make(ints({3}, {1, 2, 1}), ints({3}, {4, 5, 6})), ContainsSubstring("for the key 1"));
}

TEST_CASE("a serving export parses Examples and fills its tables") {
  const Scratch scratch;
  scratch.shell("cp -r '" + source_path("test/data/vocabulary") + "' model");
  scratch.write("dog",
                "\n\x11\n\x0f\n\x04word\x12\x07\n\x05\n\x03"
                "dog");
  const std::string outputs = " --output-node line --output-node weight --output-node legs",
                    answer = "line i64[1]\n  1\nweight f32[1]\n  2\nlegs i64[1]\n  4\n";
  CHECK(scratch.shell("tract model run -i examples:@dog" + outputs).out == answer);
  CHECK(scratch
            .shell("tract model optimize -q -o frozen.pb -i examples:@dog && tract frozen.pb run -i examples:@dog" +
                   outputs)
            .out == answer);

  const std::string parsed = "ParseExample/ParseExampleV2";
  CHECK_THAT(scratch.shell("tract model dump -s").out,
             ContainsSubstring(parsed + " string[examples_0], the feature 'word'"));
  CHECK(scratch.shell("tract model run -i " + parsed + ":1,string=dog" + outputs).out == answer);

  scratch.write("model/assets/words.txt", "cat\t0.5\ndog\theavy\n");
  CHECK(scratch.shell("tract model run -i examples:@dog --output-node line").out == "line i64[1]\n  1\n");
  CHECK_THAT(scratch.shell("tract model run -i examples:@dog").err, ContainsSubstring("'heavy' is not a number"));

  const Outcome linked = scratch.shell(
      "mv model/assets/words.txt . && ln -s ../../words.txt model/assets && tract model run -i examples:@dog");
  CHECK(linked.exit_code == 3);
  CHECK_THAT(linked.err, ContainsSubstring("is a link out of the model"));
}
