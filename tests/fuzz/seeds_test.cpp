#include <gmock/gmock.h>

#include "os/file.hpp"
#include "targets.hpp"

namespace weir::fuzz {
namespace {

TEST(Seeds, HaveAFolderForEachTarget) {
  std::vector<std::string> names;
  for (const Target& target : all_targets()) names.emplace_back(target.name);
  EXPECT_THAT(os::list_directory(WEIR_SEEDS).value(), testing::UnorderedElementsAreArray(names));
}

using Seed = testing::TestWithParam<Target>;

TEST_P(Seed, IsAcceptedUnlessItsNameSaysOtherwise) {
  const std::string folder = fmt::format("{}/{}", WEIR_SEEDS, GetParam().name);
  const std::vector<std::string> names = os::list_directory(folder).value();
  for (const std::string& name : names) {
    const std::string seed = os::read_file(fmt::format("{}/{}", folder, name)).value();
    EXPECT_EQ(GetParam().run(seed), !name.starts_with("refused-")) << name;
  }
}

INSTANTIATE_TEST_SUITE_P(Every, Seed, testing::ValuesIn(all_targets()),
                         [](const auto& each) { return std::string(each.param.name); });

}  // namespace
}  // namespace weir::fuzz
