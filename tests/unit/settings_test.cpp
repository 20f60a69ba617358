#include "collector/config/settings.h"

#include <gtest/gtest.h>

#include "collector/base/text.h"

namespace torchprof {
namespace {

TEST(Settings, TakeAnyCaseAndSpacesAndTreatEmptyAsUnset) {
  const auto environment =
      std::to_array<const char*>({"TORCHPROF_QUIET= Yes ", "TORCHPROF_ENABLE=oFF", "TORCHPROF_MAX_MB= 64",
                                  "TORCHPROF_DIR=", "HOME=/", nullptr});
  Settings settings = default_settings();
  EXPECT_TRUE(apply_environment(environment.data(), settings).empty());
  EXPECT_TRUE(settings.quiet);
  EXPECT_FALSE(settings.enable);
  EXPECT_EQ(settings.max_bytes, 67108864);
  EXPECT_EQ(settings.dir, "torchprof-out");
}

TEST(Settings, KeepTheDefaultAndSayWhatIsAllowed) {
  for (const char* value : {"0", "-1", "nan", "64MB", "1e9"}) {
    Settings settings = default_settings();
    EXPECT_EQ(apply_setting(std::string("MAX_MB=") + value, settings),
              std::string("TORCHPROF_MAX_MB cannot be '") + value + "'; it takes a number from 1 to 32768");
    EXPECT_EQ(settings.max_bytes, 1 << 30);
  }
}

TEST(Settings, KeepARunInsideItsFolder) {
  Settings settings;
  for (const char* bad : {"RUN=../x", "RUN=..", "RUN=latest"})
    EXPECT_FALSE(apply_setting(bad, settings).empty());
}

TEST(Settings, SuggestTheNameThatWasMeant) {
  Settings settings;
  EXPECT_TRUE(apply_setting("QUITE=1", settings)
                  .starts_with("TORCHPROF_QUITE is not a setting (is it TORCHPROF_QUIET?)"));
}

TEST(Text, InvalidUtf8IsReplacedAndValidUtf8Kept) {
  EXPECT_EQ(valid_utf8("caf\xc3\xa9 \xf0\x9f\x94\xa5"), "café 🔥");
  EXPECT_EQ(valid_utf8("a\xffz"), "a\uFFFDz");
  EXPECT_EQ(valid_utf8("\xc0\xaf"), "\uFFFD\uFFFD");            // overlong
  EXPECT_EQ(valid_utf8("\xed\xa0\x80"), "\uFFFD\uFFFD\uFFFD");  // a surrogate
  EXPECT_EQ(valid_utf8("\xe5\xb1"), "\uFFFD\uFFFD");            // cut short
}

TEST(Text, ControlCharactersAreSpeltOutForATerminal) {
  EXPECT_EQ(printable("\x1b[1m\n\t\x7f\xc2\x9b é"), "\\x1b[1m\\n\\t\\x7f\\x9b é");
}

}  // namespace
}  // namespace torchprof
