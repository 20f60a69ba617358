// Finds the user's source line for a span or an allocation, and formats it for a finding.
#pragma once

#include <fmt/format.h>

#include "report/analyse/memory/memory.h"
#include "report/io/readable.h"

namespace torchprof::places {

inline FrameIndex frame_of(const Profile& profile, const ProcessAttribution& source, SpanPlace place) {
  return profile.stacks.users_frame(source.origin(place).stack);
}

inline std::optional<Frame> line_of(const Profile& profile, FrameIndex frame) {
  return frame == FrameIndex::kNone ? std::nullopt : std::optional(profile.stacks[frame]);
}

inline std::optional<Frame> line_of(const MemorySource& source) {
  if (source.file.empty()) return std::nullopt;
  return Frame{source.file, source.function, source.line, source.at_definition, true};
}

// Returns text such as " at train.py:12", or "" if there is no frame.
inline std::string at(const std::optional<Frame>& frame) {
  if (!frame) return "";
  const std::string file = readable_name(frame->file.substr(frame->file.rfind('/') + 1));
  if (frame->line == 0) return fmt::format(" in {} ({})", readable_name(frame->function), file);
  if (frame->at_definition)
    return fmt::format(" in {} ({}:{})", readable_name(frame->function), file, frame->line);
  return fmt::format(" at {}:{}", file, frame->line);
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
  if (!memory.device.is_gpu()) return 0;
  for (const DeviceProperties& device : profile.main().gpu.devices) {
    if (device.id == memory.device.index) return static_cast<int64_t>(device.memory_bytes);
  }
  return 0;
}

}  // namespace torchprof::places
