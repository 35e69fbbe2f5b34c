#include <random>

#include <gmock/gmock.h>

#include "manifest/example.hpp"
#include "manifest/schema.hpp"
#include "manifest/yaml.hpp"

namespace weir::manifest {
namespace {

using Texts = std::map<std::string, std::string>;

Value document(std::string_view json) {
  return read_json("test", json).value();
}

TEST(Output, CarriesAnyTextAsAKeyOrAValue) {
  const std::vector<std::string> pieces{
      "",       " ",      "\n",     "\r",     "\t",     {'\0'},   "\x1b",   "\x7f",
      "\u0085", "\u009b", "\u00a0", "\u2028", "\u2029", "\uFEFF", "\uFFFF", "🙂",
      "\"",     "'",      "\\",     "#",      ": ",     "- ",     "? ",     "<<",
      "---",    "...",    "&a",     "*a",     "!",      "|",      "%",      "{",
      "]",      ",",      "null",   "~",      "no",     "007",    "1h",     std::string(200, 'x')};
  std::vector<std::string> texts = pieces;
  std::mt19937 random(1);
  const auto piece = [&] { return pieces[random() % pieces.size()]; };
  while (texts.size() < 2000) texts.push_back(piece().append(piece()).append(piece()));

  for (const std::string& text : texts) {
    const Texts original{{text, text}};
    const Value value = document(to_json(original));
    ASSERT_EQ(from_json<Texts>(pretty_json(value)), original);
    const auto yaml = read_yaml("test", to_yaml(value));
    ASSERT_TRUE(yaml) << to_yaml(value);
    ASSERT_EQ(decode<Texts>("test", yaml->at(0), Reading::Strict), original) << to_yaml(value);
  }
}

TEST(JsonOutput, HasNoControlCharactersOrInvalidBytes) {
  EXPECT_EQ(to_json(std::string("\x1b\x7f\u009b\u00a9\xff\xc2")), R"("\u001b\u007f\u009b©\ufffd\ufffd")");
}

TEST(JsonOutput, IsIndentedForPeople) {
  EXPECT_EQ(pretty_json(document(R"({"a":[1,{}],"b":[]})")),
            "{\n  \"a\": [\n    1,\n    {}\n  ],\n  \"b\": []\n}\n");
}

TEST(YamlOutput, QuotesTextThatLooksLikeSomethingElse) {
  EXPECT_EQ(to_yaml(document(
                R"({"text": ["4.60", "No", "1:30", "", "64Gi", "plain"], "rest": [8, true, null, {}]})")),
            R"(text:
- "4.60"
- "No"
- "1:30"
- ""
- 64Gi
- plain
rest:
- 8
- true
- null
- {}
)");
}

TEST(Schema, FollowsFromTheDescribedFields) {
  JsonWriter out;
  write_json_schema(out, schema_of<Example>());
  EXPECT_EQ(
      out.take(),
      R"({"type":"object","properties":{"parts":{"type":"array","items":{"type":"object","properties":{)"
      R"("name":{"type":"string","description":"What it is called."},)"
      R"("count":{"type":"integer","default":1}},"required":["name"]}},)"
      R"("pricePerHour":{"type":["string","null"],"examples":["4.60"]},)"
      R"("signal":{"type":["string","null"],"enum":["TERM","INT","HUP","QUIT","USR1","USR2",null]},)"
      R"("shared":{"type":["boolean","null"]},)"
      R"("env":{"type":"object","additionalProperties":{"type":"string"}},)"
      R"("uid":{"type":"string","readOnly":true}}})");
}

TEST(Explain, ShowsAFieldAndAllThatLiesUnderIt) {
  const Schema schema = schema_of<Example>();
  EXPECT_EQ(explain(schema, "parts").value(), R"(parts  <list of object>
  name  <string, required>
      What it is called.
  count  <integer, default 1>
)");
  EXPECT_EQ(explain(schema, "parts.count").value(), "count  <integer, default 1>\n");
  EXPECT_THAT(explain(schema, "").value(), testing::HasSubstr("\npricePerHour  <money>\n"));
}

TEST(Explain, ListsTheFieldsInPlaceOfOneThatDoesNotExist) {
  EXPECT_EQ(explain(schema_of<Example>(), "parts.size").error().message,
            R"(there is no field "size"; the fields here are name, count)");
  EXPECT_FALSE(explain(schema_of<Example>(), "env.size"));
}

}  // namespace
}  // namespace weir::manifest
