#include <gmock/gmock.h>

#include "tests/common/refusal.hpp"
#include "tests/fuzz/readers.hpp"
#include "tests/support/process.hpp"

namespace collsim::fuzz {
namespace {

// A sample that is refused would start a fuzzer outside its format.
TEST(FuzzSamples, AreAllAccepted) {
  int samples = 0;
  for (const auto& entry :
       std::filesystem::recursive_directory_iterator(COLLSIM_SOURCE_DIR "/tests/fuzz/samples")) {
    if (!entry.is_regular_file()) continue;
    ++samples;
    EXPECT_NO_THROW(read(entry.path().parent_path().filename(), read_file(entry.path())))
        << entry.path();
  }
  EXPECT_GE(samples, 7);
}

TEST(FuzzFinds, AForgedRowIsRefusedByName) {
  for (const std::string row :
       {R"("row":0,)", R"("row":0,"point":{},"ranks":1e49})", R"("row":0,"point":{"a":[]}})"}) {
    EXPECT_THAT(
        refusal_of([&] {
          read("results",
               R"({"version":1,"collsim":"","title":"","overview":[],"rows":1,"scenario":{}})"
               "\n" +
                   row);
        }),
        testing::HasSubstr("row 0 is not collsim's"));
  }
}

TEST(FuzzFinds, AManifestWithAnAbsurdCountIsRefused) {
  EXPECT_THAT(refusal_of([] { read("results", R"({"version":1,"rows":1e49,"scenario":{}})"); }),
              testing::HasSubstr("count of rows"));
}

}  // namespace
}  // namespace collsim::fuzz
