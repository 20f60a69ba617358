#include <gtest/gtest.h>
#include <sys/wait.h>

#include <csignal>

#include "collector/base/host.h"
#include "launcher/cli/scratch_folder.h"
#include "report/io/atomic_file.h"
#include "report/io/json_value.h"
#include "report/io/subprocess.h"
#include "report/symbolize/symbols.h"

namespace torchprof {
namespace {

using namespace std::chrono_literals;

TEST(Subprocess, PassesInputLargerThanAPipeAndReturnsTheOutput) {
  const std::string input(1 << 20, 'x');
  Subprocess cat("cat", {}, {.input = input});
  EXPECT_EQ(cat.read(SIZE_MAX), input);
  EXPECT_EQ(cat.finish(), "");
}

TEST(Subprocess, ExplainsAFailureByTheLastLineOfStandardError) {
  EXPECT_EQ(Subprocess("sh", {"-c", "seq 9999 >&2; echo Broken. >&2; exit 3"}).finish(), "sh said: Broken");
  EXPECT_EQ(Subprocess("false", {}).finish(), "false failed");
  EXPECT_THROW(Subprocess("/no/such/program", {}), std::system_error);
}

TEST(Subprocess, KillsAChildAtItsDeadlineWhileReadingOrWaiting) {
  Subprocess reading("sleep", {"600"}, {.timeout = 20ms});
  EXPECT_EQ(reading.read(1), "");
  EXPECT_EQ(reading.finish(), "sleep timed out");
  Subprocess waiting("sleep", {"600"}, {.timeout = 20ms});
  EXPECT_EQ(WTERMSIG(waiting.wait()), SIGKILL);
  EXPECT_TRUE(waiting.timed_out());
}

TEST(Subprocess, GetsAFunctionsStatusEvenIfSigchldWasIgnored) {
  std::signal(SIGCHLD, SIG_IGN);
  EXPECT_EQ(WEXITSTATUS(Subprocess([] { return 7; }, {}).wait()), 7);
}

TEST(Subprocess, TalksToAnInteractiveChildAndKillsItWhenDestroyed) {
  pid_t child = 0;
  {
    Subprocess shell("sh", {"-c", "read word; printf '%s %-10s' $word $$ >&0; exec sleep 600"},
                     {.interactive = true, .output = ChildStream::kLog, .dies_with_owner = true});
    shell.write("ping\n");
    EXPECT_EQ(shell.read(5), "ping ");
    child = std::stoi(shell.read(10));
  }
  EXPECT_EQ(kill(child, 0), -1);
}

TEST(Subprocess, IsInterruptedOnlyByASignalThatArrivesAfterItsStart) {
  sigset_t term;
  sigemptyset(&term);
  sigaddset(&term, SIGTERM);
  sigprocmask(SIG_BLOCK, &term, nullptr);
  raise(SIGTERM);
  EXPECT_EQ(Subprocess("sleep", {"0.05"}, {.interruptible = true}).wait(), 0);
  Subprocess sleeper("sleep", {"600"}, {.interruptible = true});
  raise(SIGTERM);
  EXPECT_EQ(WTERMSIG(sleeper.wait()), SIGKILL);
  sigprocmask(SIG_UNBLOCK, &term, nullptr);
}

TEST(Symbols, FallBackToAddressesWithTheReasonWhenAddr2lineFails) {
  const ScratchFolder folder("symbols");
  const std::string file = folder.path() / "program";
  write_small_file(file, "not a program");
  std::vector<std::string> notices;
  EXPECT_EQ(look_up_symbols(file, {0x1234}, Nanos::max(), notices).at(0x1234).at(0).function, "0x1234");
  EXPECT_NE(notices.at(0).find("addr2line said: "), std::string::npos) << notices.at(0);
}

TEST(JsonValue, FindsValuesByKeysAndIndexes) {
  const JsonValue json = parse_json(R"([{"a": {"b": [null, 1.50, {"": "x\n"}], "c": true}}, "last"])");
  EXPECT_EQ(json.at("0/a/b").children.size(), 3);
  EXPECT_EQ(json.at("0/a/b/1").text, "1.50");
  EXPECT_EQ(json.at("0/a/b/2/").text, "x\n");
  EXPECT_EQ(json.at("0/a/c").text, "true");
  EXPECT_EQ(json.at("1").text, "last");
  for (const char* missing : {"2", "0/b", "0/a/1", "0/a/c/d"})
    EXPECT_EQ(json.at(missing).text, "") << missing;
}

TEST(JsonValue, IsEmptyForABrokenOrEndlesslyNestedDocument) {
  for (const std::string& text :
       Words{"", "[1, 2", std::string(1'000'000, '[') + std::string(1'000'000, ']')})
    EXPECT_TRUE(parse_json(text).children.empty());
}

TEST(CopyAtomically, ReplacesTheTargetOrLeavesItAsItWas) {
  const ScratchFolder folder("copy");
  const std::filesystem::path source = folder.path() / "source";
  const std::filesystem::path target = folder.path() / "target";
  write_small_file(target, "old");
  EXPECT_THROW(copy_atomically(OpenFile(folder.path(), O_RDONLY), target), std::system_error);
  EXPECT_EQ(read_small_file(target), "old");
  OpenFile(source, O_WRONLY | O_CREAT).write_at(3 << 20, "end");
  copy_atomically(OpenFile(source, O_RDONLY), target);
  std::string end(9, '\0');
  end.resize(OpenFile(target, O_RDONLY).read_at(3 << 20, end.data(), end.size()));
  EXPECT_EQ(end, "end");
  EXPECT_EQ(names_in_folder(folder.path()).size(), 2);
}

}  // namespace
}  // namespace torchprof
