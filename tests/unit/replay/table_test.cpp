#include "replay/table.hpp"

#include <gmock/gmock.h>

#include "os/scratch.hpp"

namespace weir::replay {
namespace {

using os::complaint;
using os::must;
using testing::HasSubstr;
using Grid = std::vector<std::vector<std::string>>;

Result<Table> parse(std::string text) {
  return Table::parse("t.csv", std::move(text), {"job_id", "gpus"});
}

Grid jobs_in(std::string text) {
  const Table table = must(parse(std::move(text)));
  const Column id = must(table.require({"id", "job_id"}));
  const Column gpus = must(table.require({"gpus"}));
  Grid grid;
  for (std::size_t row = 0; row < table.size(); ++row) {
    grid.push_back({std::string(table[row][id]), std::string(table[row][gpus])});
  }
  return grid;
}

std::string utf16(std::u16string_view text, std::endian order) {
  std::string bytes;
  for (const char16_t unit : text) {
    const int first = order == std::endian::little ? 0 : 8;
    bytes += {static_cast<char>(unit >> first), static_cast<char>(unit >> (8 - first))};
  }
  return bytes;
}

TEST(Table, ReadsTheSameHoweverItWasExported) {
  for (const char* text : {
           "job_id,gpus\na,1\nb,2\n",
           "job_id;gpus\r\na;1\r\nb;2",
           "job_id\tgpus\ra\t1\rb\t2\r",
           "JobID|GPUs|\na|1|\nb|2|\n",
           "\xEF\xBB\xBF\"Job ID\",\"GPUS\"\n\"a\",\"1\"\n\"b\",\"2\"\n",
           "\n\n job-id , gpus \n\n a , 1\xC2\xA0\n,\n \"b\" , 2 \n\n",
           "sep=;\njob_id;gpus\na;1\nb;2\n",
           "Jobs, by day, all teams\n\nExported today;;\njob_id;gpus\na;1\nb;2\n",
           "# exported\njob_id,gpus\na,1\n# more\njob_id,gpus\nb,2\n\x1A",
           ",gpus,note,job_id\n0,1,w|x|y|z|;;;;,a\n1,2,,b\n",
       }) {
    EXPECT_EQ(jobs_in(text), (Grid{{"a", "1"}, {"b", "2"}})) << text;
  }
}

TEST(Table, FindsTheSeparatorWithoutBeingToldAnyNames) {
  EXPECT_THAT(must(Table::parse("t.csv", "a;b, c;d\n1,2,3,4,5")).header(),
              testing::ElementsAre("a", "b, c", "d"));
}

TEST(Table, ReadsUtf16InEitherOrderWithOrWithoutAMark) {
  const std::u16string_view text = u"\uFEFFjob_id\tgpus\r\né€😀\t1\r\n";
  for (const std::endian order : {std::endian::little, std::endian::big}) {
    EXPECT_EQ(jobs_in(utf16(text, order)), (Grid{{"é€😀", "1"}}));
    EXPECT_EQ(jobs_in(utf16(text.substr(1), order)), (Grid{{"é€😀", "1"}}));
  }
}

TEST(Table, QuotesHoldSeparatorsQuotesAndLineEnds) {
  const std::string text = "job_id,gpus\n\"a,\"\"b\"\"\r\nc\",1\n5\" disk,2\n";
  EXPECT_EQ(jobs_in(text), (Grid{{"a,\"b\"\nc", "1"}, {"5\" disk", "2"}}));
  EXPECT_EQ(must(parse(text))[1].line(), 4);
}

TEST(Table, AShortRowEndsInEmptyCells) {
  const Table table = must(parse("job_id,gpus\n\na\n"));
  EXPECT_EQ(table[0][table.find({"user"})], "");
  EXPECT_EQ(complaint(table[0].whole(Column{1}, 8)), "t.csv, row 3: gpus is empty");
}

TEST(Table, ErrorsNameTheFileTheRowAndTheCause) {
  EXPECT_THAT(complaint(parse("sep=,\njob_id,gpus\na,1,5\n")),
              HasSubstr("t.csv, row 3: it has 3 cells, but the header has 2"));
  EXPECT_EQ(complaint(parse("job_id,gpus\n\"a,1\nb,2\n")),
            "t.csv, row 2: a quote is opened and never closed");
  EXPECT_EQ(complaint(parse(" \n")), "t.csv: the file is empty");
  EXPECT_THAT(complaint(parse("\x1F\x8B\x08")), HasSubstr("gunzip"));
  EXPECT_THAT(complaint(parse("PK\x03\x04")), HasSubstr("save the sheet as CSV"));
  EXPECT_THAT(complaint(must(parse("a,b\n")).require({"gpus", "gpu_num"})),
              HasSubstr("t.csv: no column is called gpus or gpu_num; the header has a"));
  EXPECT_THAT(complaint(must(parse("gpus,GPUs\n")).require({"gpus"})), HasSubstr("more than one column"));
}

Result<std::int64_t> thousandths(std::string_view cell, char separator = ',') {
  return must(parse(fmt::format("job_id{0}gpus\na{0}\"{1}\"", separator, cell)))[0].decimal(Column{1}, 1000);
}

TEST(Table, ReadsNumbersAsSpreadsheetsWriteThem) {
  for (const char* cell : {"12.5", "12,5", "+12.50", "1.25E+01", "1,25e1", "125e-1", "12.500"}) {
    EXPECT_EQ(thousandths(cell), 12'500) << cell;
  }
  EXPECT_EQ(thousandths("1e3"), 1'000'000);
  EXPECT_EQ(thousandths("5e-2"), 50);
  EXPECT_EQ(thousandths("0,125", ';'), 125);
  for (const char* cell : {"-1", "e3", "1e", "1e99", "1.2.3", "NaN", "1 000"}) {
    EXPECT_THAT(complaint(thousandths(cell)), HasSubstr("is not a plain number")) << cell;
  }
}

TEST(Table, DoesNotGuessBetweenThousandsAndDecimals) {
  EXPECT_THAT(complaint(thousandths("1,250")), HasSubstr("gpus \"1,250\" could be thousands or decimals"));
  EXPECT_THAT(complaint(thousandths("1.250", ';')), HasSubstr("could be thousands or decimals"));
}

TEST(Table, AWholeNumberHasNoFractionAndALimit) {
  const Table table = must(parse("gpus\n8.0\n8.5\n9\n"));
  EXPECT_EQ(table[0].whole(Column{0}, 8), 8);
  EXPECT_THAT(complaint(table[1].whole(Column{0}, 8)), HasSubstr("is not a whole number"));
  EXPECT_THAT(complaint(table[2].whole(Column{0}, 8)), HasSubstr("is more than 8"));
}

}  // namespace
}  // namespace weir::replay
