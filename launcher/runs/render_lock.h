// A lock that lets one renderer at a time write to a folder. The lock saves work, and keeps the folder's
// files from mixing two reports. render_run() stays correct even where file locks do not reach other nodes.
#pragma once

#include <memory>

#include "collector/base/clock.h"
#include "collector/reader/open_file.h"

namespace torchprof {

// The lock is held until this object is destroyed.
using RenderLock = std::unique_ptr<OpenFile>;

RenderLock acquire_render_lock(const std::filesystem::path& folder);

// Waits for the lock, and for the cooldown after the last background report, so that rendering takes at most
// a quarter of the time. Returns null if another background renderer on this host is already waiting, since
// that renderer will include the new data.
RenderLock acquire_background_render_lock(const std::filesystem::path& run);
// `began` is the Unix time at which the background rendering began.
void start_cooldown(const std::filesystem::path& run, Nanos began);

}  // namespace torchprof
