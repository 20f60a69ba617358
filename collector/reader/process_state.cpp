#include "collector/reader/process_state.h"

#include <fmt/format.h>
#include <sys/wait.h>

#include "collector/base/host.h"
#include "collector/base/text.h"
#include "collector/reader/recording_reader.h"

namespace torchprof {
namespace {

using Kind = ProcessState::Kind;

// A copy may be read on the host that wrote it, if the spool has been lost or belongs to another user.
bool is_known_to_be_gone(const FileHeader& header) {
  return field_text(header.host) == host_name() &&
         (field_text(header.boot_id) != boot_id() || !is_running(header.pid, header.birth));
}

}  // namespace

const char* ProcessState::name() const {
  constexpr std::array kNames = {"finished", "running", "unknown", "exited", "killed", "vanished"};
  return kNames.at(static_cast<size_t>(kind));
}

std::optional<std::string> ProcessState::ending() const {
  if (is(Kind::kKilled)) return "killed by " + signal_name(signal);
  if (is(Kind::kExited))
    return fmt::format("exited with status {}, skipping exit handlers", exit_status.value_or(0));
  if (is(Kind::kVanished)) return "ended without an orderly exit";
  return std::nullopt;
}

std::string ProcessState::predicate() const {
  if (is(Kind::kRunning)) return "is still running";
  if (is(Kind::kUnknown)) return "was running when last seen";
  if (const std::optional<std::string> abrupt = ending()) return (is(Kind::kKilled) ? "was " : "") + *abrupt;
  return exit_status.value_or(0) == 0 ? "exited"
                                      : fmt::format("exited with status {}", exit_status.value_or(0));
}

ProcessState state_of(const RecordingInfo& info) {
  const FileHeader& header = info.header;
  const bool reaped = header.reaped != Ticks{};
  if (reaped && WIFSIGNALED(header.wait_status))
    return {.kind = Kind::kKilled, .signal = WTERMSIG(header.wait_status)};
  const bool sealed = header.sealed != Ticks{};
  if (reaped) return {sealed ? Kind::kFinished : Kind::kExited, WEXITSTATUS(header.wait_status)};
  if (sealed && header.exit_status_plus_one == 0) return {Kind::kFinished};
  if (sealed) return {Kind::kFinished, static_cast<uint8_t>(header.exit_status_plus_one - 1)};
  if (info.alive) return {Kind::kRunning};
  if (header.copied != 0 && !is_known_to_be_gone(header)) return {Kind::kUnknown};
  return {.kind = Kind::kVanished, .may_be_forked = header.forked != 0 || header.created == Ticks{}};
}

}  // namespace torchprof
