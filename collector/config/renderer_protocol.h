// What the library, the launcher and a `torchprof report` that one of them started agree on.
#pragma once

#include <chrono>
#include <csignal>
#include <string_view>

namespace torchprof {

// A job asks its launcher for a background report by queueing this signal with this value. The signal is one
// that a process ignores by default.
constexpr int kReportSignal = SIGURG;
constexpr int kReportRequest = 0x74707266;

// A background renderer that hangs must end even if the job is killed.
constexpr std::chrono::hours kBackgroundLifetime(1);

// The library's renderer is not its child, so it cannot be waited for. With this variable set, the renderer
// writes a byte to this descriptor once it has made the report or has said why it could not.
constexpr std::string_view kDoneVariable = "_TORCHPROF_SIGNAL_DONE";
constexpr int kDoneDescriptor = 3;

}  // namespace torchprof
