// The protocol between the preloaded library, the launcher and the renderer (a `torchprof report` process).
#pragma once

#include <chrono>
#include <csignal>
#include <string_view>

namespace torchprof {

// A job asks its launcher for a background report by calling sigqueue with this signal and this value. SIGURG
// is used because a process ignores it by default.
constexpr int kReportSignal = SIGURG;
constexpr int kReportRequest = 0x74707266;

// A background renderer kills itself after this long, so that a hung one cannot outlive the job for ever.
constexpr std::chrono::hours kBackgroundLifetime(1);

// The library cannot wait() for its renderer, which is not its child. With this variable set, the renderer
// writes a byte to this descriptor once it has made the report or printed the reason for its failure.
constexpr std::string_view kDoneVariable = "_TORCHPROF_SIGNAL_DONE";
constexpr int kDoneDescriptor = 3;

}  // namespace torchprof
