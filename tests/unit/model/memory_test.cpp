#include <gtest/gtest.h>

#include "model/interner.hpp"
#include "model/rare.hpp"

namespace weir {
namespace {

TEST(Interner, GivesEqualValuesOneCopy) {
  Interner<std::string> texts;
  const auto first = texts.share("a");
  EXPECT_EQ(*texts.share("b"), "b");
  EXPECT_EQ(texts.share("a"), first);
}

TEST(Interner, LetsGoOfWhatNobodyHolds) {
  Interner<int> numbers;
  const auto held = numbers.share(-1);
  const std::weak_ptr dropped = numbers.share(-2);
  numbers.trim(1);
  EXPECT_FALSE(dropped.expired());
  numbers.share(0);
  numbers.trim(1);
  EXPECT_TRUE(dropped.expired());
  EXPECT_EQ(numbers.share(-1), held);
}

TEST(Rare, IsCopiedAndComparedByValue) {
  Rare<std::string> original("a");
  const Rare<std::string> copy = original;
  EXPECT_EQ(copy, original);
  original.emplace() = "b";
  EXPECT_EQ(*copy, "a");
  EXPECT_NE(copy, original);
  EXPECT_NE(copy, Rare<std::string>());
  original = {};
  EXPECT_EQ(original, Rare<std::string>());
}

}  // namespace
}  // namespace weir
