#include <gmock/gmock.h>

#include "providers/cloud/document.hpp"
#include "providers/cloud/parameters.hpp"
#include "providers/cloud/timestamp.hpp"

namespace weir::providers {
namespace {

using testing::ElementsAre;

TEST(Timestamp, IsReadInEachVendorsForm) {
  for (const char* text :
       {"2026-11-05T09:30:00Z", "2026-11-05T09:30:00.123456Z", "2026-11-05T09:30Z", "2026-11-05 09:30:00 GMT",
        "2026-11-05T01:30:00.000-08:00", "2026-11-05T15:00:00+05:30"})
    EXPECT_EQ(parse_timestamp(text), parse<Time>("2026-11-05T09:30:00.000Z").value()) << text;
}

TEST(Timestamp, IsNotGuessed) {
  for (const char* text :
       {"", "2026-11-05", "2026-11-05T09:30:", "2026-11-05T09:30:00", "2026-13-05T09:30:00Z"})
    EXPECT_EQ(parse_timestamp(text), std::nullopt) << text;
}

TEST(Document, ReadsAbsentPartsAsEmpty) {
  const Document reply = Document::from_xml("<a><b><item>1 &lt; 2</item></b></a>");
  EXPECT_EQ(reply["b"].first().text(), "1 < 2");
  EXPECT_FALSE(reply["c"]["d"].first());
  EXPECT_FALSE(Document::from_xml("<a><b>"));
  EXPECT_FALSE(Document::from_json(R"({"a": [)"));
}

TEST(Document, NeverReadsAPriceAsZero) {
  const Document prices =
      Document::from_json(R"({"a": "0.0000000000", "b": -1, "c": null, "d": 98.3200000000})");
  for (const char* key : {"a", "b", "c", "absent"}) EXPECT_EQ(prices[key].price(), std::nullopt) << key;
  EXPECT_EQ(prices["d"].price(), Money(98'320'000));
}

TEST(Parameters, KeepTheOrderOfTheirNumbers) {
  Parameters parameters{{"Group.10", "c"}, {"Group.2", "b"}, {"Group.1", "a"}, {"GroupName", "kept"}};
  EXPECT_THAT(take_list(parameters, "Group"), ElementsAre("a", "b", "c"));
  EXPECT_EQ(form_encoded(parameters), "GroupName=kept");
}

}  // namespace
}  // namespace weir::providers
