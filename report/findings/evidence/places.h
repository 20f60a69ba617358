// Words a source line, or the origin of an allocation, for a finding.
#pragma once

#include <fmt/format.h>

#include "report/analyse/memory/memory.h"
#include "report/io/readable.h"

namespace torchprof::places {

inline std::optional<Frame> line_of(const MemorySource& source) {
  return source.file.empty() ? std::nullopt : std::optional<Frame>(source);
}

// Returns text such as " at train.py:12", or "" if there is no frame.
inline std::string at(const std::optional<Frame>& frame) {
  if (!frame) return "";
  const std::string file = readable_name(frame->file.substr(frame->file.rfind('/') + 1));
  if (frame->line == 0) return fmt::format(" in {} ({})", readable_name(frame->function), file);
  if (frame->at_definition)
    return fmt::format(" in {} ({}:{})", readable_name(frame->function), file, frame->line);
  return fmt::format(" at {}:{}{}", file, frame->line,
                     frame->package.empty() ? "" : " (" + readable_name(frame->package) + ")");
}

// Returns text such as "by aten::cat at model.py:40".
inline std::string allocation_site(const MemorySource& source) {
  std::string text =
      source.operator_name.empty() ? "" : " by " + readable_name(without_engine_prefix(source.operator_name));
  text += at(line_of(source));
  if (source.module) text += " in " + readable_name(*source.module);
  return text.empty() ? "at an unknown place" : text.substr(1);
}

// Returns the device's memory in bytes, or 0 if that is unknown.
inline int64_t device_size(const Profile& profile, const DeviceMemoryFigures& memory) {
  const DeviceProperties* device = profile.main().gpu.find_device(memory.device.index);
  return memory.device.is_gpu() && device != nullptr ? static_cast<int64_t>(device->memory_bytes) : 0;
}

}  // namespace torchprof::places
