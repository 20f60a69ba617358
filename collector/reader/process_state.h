// Whether a recorded process still runs, and if not, how it ended.
#pragma once

#include <optional>
#include <string>

namespace torchprof {

struct RecordingInfo;

struct ProcessState {
  enum class Kind {
    kFinished,  // it ran its exit handlers
    kRunning,
    kUnknown,   // it was running when its recording was copied from its host
    kExited,    // by _exit, as the launcher saw
    kKilled,    // by a signal, as the launcher saw
    kVanished,  // by _exit or a signal, and nothing saw which
  };
  Kind kind = Kind::kFinished;
  std::optional<int> exit_status;
  int signal = 0;
  bool may_be_forked = true;  // known for kVanished. A forked process leaves by _exit as a matter of course

  [[nodiscard]] bool is(Kind other) const { return kind == other; }
  [[nodiscard]] bool has_ended() const { return !is(Kind::kRunning) && !is(Kind::kUnknown); }
  [[nodiscard]] bool ended_abruptly() const { return has_ended() && !is(Kind::kFinished); }
  // As summary.json has it.
  [[nodiscard]] const char* name() const;
  // Such as "killed by SIGKILL", for a process that ended abruptly.
  [[nodiscard]] std::optional<std::string> ending() const;
  // What follows "the process" in a sentence, such as "was killed by SIGKILL".
  [[nodiscard]] std::string predicate() const;
};

ProcessState state_of(const RecordingInfo& info);

}  // namespace torchprof
