// Renderers that write to one folder take turns. This only saves work and keeps a folder's files of one
// report: on a file system whose locks do not reach other nodes, render_run() is right without it.
#pragma once

#include <memory>

#include "collector/base/clock.h"
#include "collector/reader/open_file.h"

namespace torchprof {

// The turn lasts as long as the object.
using RenderLock = std::unique_ptr<OpenFile>;

RenderLock wait_for_turn(const std::filesystem::path& folder);

// Also waits until the run's last background report has had its rest, so that rendering takes at most a
// quarter of the time. Null if another background renderer of this host is already waiting, and so will see
// what is new.
RenderLock wait_for_background_turn(const std::filesystem::path& run);
// `began` is in Unix time.
void rest_after_background_report(const std::filesystem::path& run, Nanos began);

}  // namespace torchprof
