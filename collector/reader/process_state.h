// Whether a recorded process still runs, and if not, how it ended.
#pragma once

#include <optional>
#include <string>

namespace torchprof {

struct RecordingInfo;

struct ProcessState {
  enum class Kind {
    kFinished,  // the process ran its exit handlers
    kRunning,
    kUnknown,   // the process was still running when its recording was copied from its host
    kExited,    // the launcher saw the process call _exit
    kKilled,    // the launcher saw a signal end the process
    kVanished,  // the process ended by _exit or a signal, and no launcher saw which
  };
  Kind kind = Kind::kFinished;
  std::optional<int> exit_status;
  int signal = 0;
  bool may_be_forked = true;  // set only for kVanished; ending by _exit is normal for a forked process

  [[nodiscard]] bool is(Kind other) const { return kind == other; }
  [[nodiscard]] bool has_ended() const { return !is(Kind::kRunning) && !is(Kind::kUnknown); }
  [[nodiscard]] bool ended_abruptly() const { return has_ended() && !is(Kind::kFinished); }
  [[nodiscard]] const char* name() const;  // the state's name in summary.json
  // Describes an abrupt end, such as "killed by SIGKILL". Returns nullopt for any other state.
  [[nodiscard]] std::optional<std::string> ending() const;
  // Returns a phrase to follow "the process" in a sentence, such as "was killed by SIGKILL".
  [[nodiscard]] std::string predicate() const;
};

ProcessState state_of(const RecordingInfo& info);

}  // namespace torchprof
