#include <bit>

#include <gmock/gmock.h>

#include "manifest/example.hpp"
#include "manifest/file.hpp"
#include "manifest/yaml.hpp"

namespace weir::manifest {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

/// What a file declares, as JSON, or else the error.
std::string understood(std::string_view bytes, std::string_view source = "f.yaml") {
  const auto documents = read_resources(source, bytes);
  if (!documents) return documents.error().message;
  std::string json;
  for (const Value& document : *documents) {
    const auto example = decode<Example>(source, document, Reading::Strict);
    if (!example) return example.error().message;
    json += to_json(*example);
  }
  return json;
}

std::string utf16(std::u16string_view text, std::endian order) {
  std::string bytes;
  for (const char16_t unit : text) {
    for (const int shift : {0, 8})
      bytes += static_cast<char>(unit >> (order == std::endian::big ? 8 - shift : shift));
  }
  return bytes;
}

std::string repeated(std::string_view text, std::size_t times) {
  std::string all;
  while (times-- > 0) all += text;
  return all;
}

TEST(Manifest, ReadsTheSameHoweverItIsWritten) {
  const std::string block = "parts:\n- name: é€🙂\n  count: 8\npricePerHour: 4.60\nshared: true\n";
  const std::string json =
      "{\r\n\t\"parts\": [{\"name\": \"\\u00e9€\\ud83d\\ude42\", \"count\": 8.0}],\r\n"
      "\t\"pricePerHour\": 4.60, \"shared\": true}";
  const std::u16string wide =
      u"\uFEFFparts:\r\n- name: é€🙂\r\n  count: 8\r\npricePerHour: 4.60\r\nshared: true";
  for (const std::string& text : std::vector<std::string>{
           block, "\xEF\xBB\xBF" + block, "# note\n---\n" + block + "...\n---\n# nothing\n",
           utf16(wide, std::endian::little), utf16(wide, std::endian::big),
           "{parts: [{name: é€🙂, count: '8'}], pricePerHour: \"4.6\", shared: yes, signal: ~}  # flow",
           "<<: {pricePerHour: 9, shared: on}\npricePerHour: 4.6\nparts: [{name: é€🙂, count: 8}]",
           "{pricePerHour: 4.6, shared: on, parts: [{<<: [{count: 8}, {count: 9, name: é€🙂}]}]}",
           "uid: &part {name: é€🙂, count: 8}\nparts: [*part]\npricePerHour: 4.6\nshared: True", json}) {
    EXPECT_EQ(understood(text),
              R"({"parts":[{"name":"é€🙂","count":8}],"pricePerHour":"4.60","shared":true})")
        << text;
  }
}

TEST(Manifest, KeepsScalarsAsWrittenWhereTextIsWanted) {
  EXPECT_EQ(understood("env: {A: 007, B: no, C: 1.10, D: }"),
            R"({"env":{"A":"007","B":"no","C":"1.10","D":""}})");
  EXPECT_EQ(understood(R"({"env": {"A": 1.10, "B": false}})"), R"({"env":{"A":"1.10","B":"false"}})");
}

TEST(Manifest, MayHoldSeveralResourcesOrNone) {
  for (const char* text : {"shared: yes\n---\nshared: no", "- shared: yes\n- shared: no",
                           R"({"items": [{"shared": true}, {"shared": false}]})"}) {
    EXPECT_EQ(understood(text), R"({"shared":true}{"shared":false})") << text;
  }
  for (const char* text : {"", " \n", "\xEF\xBB\xBF", "\xFF\xFE", "# note", "---\n---\n", "[]", "items: []"})
    EXPECT_EQ(understood(text), "") << text;
}

TEST(Manifest, WithAnUnknownKeyNamesTheLineAndTheNearestKey) {
  const std::string complaint =
      R"( parts[1].cuont: unknown key; the nearest valid key is "count" (valid here: name, count))";
  EXPECT_EQ(understood("parts:\n- name: a\n- name: b\n  cuont: 2"), "f.yaml:4:3:" + complaint);
  EXPECT_EQ(understood("{\"parts\": [{\"name\": \"a\"},\n{\"name\": \"b\",\n\"cuont\":\n2}]}", "f.json"),
            "f.json:3:" + complaint);
}

TEST(Manifest, WithRepeatedKeysNamesBothLinesOfTheFirst) {
  const std::string complaint = R"( repeated key "z" (first on line 2); remove one of the two)";
  EXPECT_EQ(understood("a: 1\nz: 1\nz: 2\na: 2"), "f.yaml:3:1:" + complaint);
  EXPECT_EQ(understood("{\"a\": 1,\n\"z\": 1,\n\"z\": 2,\n\"a\": 2}", "f.json"), "f.json:3:" + complaint);

  std::string large = "a: 1\nz: 1\nz: 2";
  for (int key = 0; key < 100; ++key) large += fmt::format("\nk{}: 1", key);
  EXPECT_EQ(understood(large), "f.yaml:3:1:" + complaint);
}

TEST(Manifest, WithAFaultSaysWhereAndWhy) {
  for (const auto& [text, complaint] : std::map<std::string, std::string>{
           {"shared: yes\nsignal TERM\nuid: a", "f.yaml:2:1: this key has no colon after it"},
           {"env:\n  A 1\n  B: 2",
            "f.yaml:3:4: unexpected colon; check for a missing colon on the line above"},
           {"```yaml\nenv: {}\n```", "f.yaml:1:1: this is a Markdown fence"},
           {"env: {}\nname:\u00A0a\ngpus: 1", "f.yaml:2:1: this line has a no-break space"},
           {"uid: a\nenv:\n  A 1", "f.yaml:3:3: env: expected a map"},
           {"env:\n\tA: 1", "f.yaml:2:1: YAML does not allow a tab here"},
           {"uid: a\nenv: {A: \xff}", "f.yaml:2: this is not UTF-8 text"},
           {utf16(u"\uFEFFuid: \xD83D!", std::endian::big), "f.yaml:1: this is not UTF-8 text"},
           {"uid: *nowhere", "f.yaml:1:6: no anchor \"nowhere\""},
           {"uid: !secret a", "f.yaml:1:6: the tag \"!secret\" is not supported"},
           {"<<: 1", "f.yaml:1:1: << takes a map"},
           {"? [a]\n: 1", "f.yaml:1:3: a key must be plain text"},
           {"parts:\n- count: 2", "f.yaml:2:3: parts[0].name: this key is required"},
           {"parts: [{name: a, count: 1.5}]", "f.yaml:1:19: parts[0].count: expected a whole number"},
           {"parts: [{name: a, count: 2147483648}]",
            "f.yaml:1:19: parts[0].count: 2147483648 is out of range"},
           {"shared: maybe", "f.yaml:1:1: shared: expected true or false"},
           {"signal: KILL", "f.yaml:1:1: signal: \"KILL\" is not one of: TERM, INT"},
           {"env:\n  app: a\n  app.kind: [b]", "f.yaml:3:3: env.app.kind: expected a single value"}}) {
    EXPECT_THAT(understood(text), StartsWith(complaint));
  }
}

TEST(Manifest, ErrorsRepeatNoMoreThanTheyNeed) {
  for (const char* text :
       {"env: TOKEN=hunter2", "parts: run --token hunter2", "{TOKEN=hunter2}", "env: {A: \"hunter2}"})
    EXPECT_THAT(understood(text), AllOf(StartsWith("f.yaml:1:"), Not(HasSubstr("hunter2"))));
  const std::string huge(100'000, 'x');
  for (const std::string& text : {"shared: " + huge, "pricePerHour: " + huge, "? " + huge + "\n: 1"})
    EXPECT_LT(understood(text).size(), 400);
  EXPECT_THAT(understood(R"("\e[2J": 1)"), HasSubstr(R"(\x1b[2J: unknown key)"));
}

TEST(Manifest, IsLimitedInDepth) {
  const auto nested = [](std::size_t depth) { return repeated("[", depth) + "1" + repeated("]", depth); };
  EXPECT_TRUE(read_json("f", nested(32)));
  EXPECT_TRUE(read_yaml("f", nested(32)));
  for (const char* source : {"f.yaml", "f.json"}) {
    EXPECT_THAT(understood(nested(33), source), HasSubstr("nested more than 32 levels"));
    EXPECT_THAT(understood(nested(100'000), source), HasSubstr("nested more than 32 levels"));
  }
  EXPECT_THAT(understood("a: &a " + nested(31) + "\nb: [*a]"), HasSubstr("nested more than 32 levels"));
}

TEST(Manifest, IsLimitedInValues) {
  EXPECT_TRUE(read_json("f", "[1, 2]", /*most_values=*/3));
  EXPECT_FALSE(read_json("f", "[1, 2, 3]", /*most_values=*/3));
  EXPECT_THAT(understood("[" + repeated("1,", kMostValues) + "1]"), HasSubstr("more than 500000"));
}

TEST(Manifest, IsLimitedInWhatAliasesAdd) {
  std::string text = "a0: &a0 x\n";
  for (int level = 1; level < 12; ++level)
    text += fmt::format("a{0}: &a{0} [{1}]\n", level, repeated(fmt::format("*a{},", level - 1), 9));
  EXPECT_THAT(understood(text), HasSubstr("aliases expand to more than 16 MiB"));
}

TEST(Manifest, HasNoTagDirectives) {
  for (const std::string_view before : {"", "%YAML 1.1\n", "\r", "\u2028"})
    EXPECT_THAT(understood(fmt::format("{}%TAG !a! b\n---\n", before)), HasSubstr("%TAG is not supported"));
  EXPECT_TRUE(read_yaml("f", "script: |\n  %TAG !a! b\n"));
}

TEST(Json, KeepsEveryTokenWhereverLinesBreak) {
  const std::vector<std::string> tokens{"[",
                                        "-12.50e+3",
                                        ",",
                                        "123456789012345678901234567890",
                                        ",",
                                        "0",
                                        ",",
                                        "{",
                                        R"("k\n")",
                                        ":",
                                        R"("a\"é\\")",
                                        "}",
                                        ",",
                                        "true",
                                        ",",
                                        "null",
                                        ",",
                                        "7",
                                        "]"};
  for (const std::string_view gap : {"", "\n", "\r\n", "\n\n                    "}) {
    std::string text;
    std::string compact;
    for (const std::string& token : tokens) {
      text.append(token).append(gap);
      compact += token;
    }
    JsonWriter out;
    write(out, read_json("f", text).value());
    EXPECT_EQ(out.take(), compact);
  }
  for (const char* text : {"-1.5", "-1.5\n", "\n-1.5\n\n"})
    EXPECT_EQ(read_json("f", text).value().text, "-1.5");
}

TEST(Json, IsRefusedIfATokenIsSplitOrMissingOrExtra) {
  for (const char* text :
       {"", "\n", "[1", "[1\n2]", "1\n2", "[\"a\nb\"]", "tr\nue", "{}\n\n{}", "[1,]", R"("\ud800")"})
    EXPECT_FALSE(read_json("f", text)) << text;
  EXPECT_THAT(read_json("f", "{\n  \"a\" 1}").error().message, StartsWith("f:2:7: not valid JSON"));
}

TEST(Json, FromALaterWeirMayHaveUnknownKeysAndSetsReadOnlyOnes) {
  EXPECT_EQ(from_json<Example>(R"({"novel": [1], "uid": "u1"})").value().uid, "u1");
}

}  // namespace
}  // namespace weir::manifest
