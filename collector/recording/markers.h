// Classifies the span names that affect the schedule, such as step markers. A name is classified once, when
// it is first seen, and its role is stored in its record, so the hot path tests only one byte.
#pragma once

#include <string>
#include <string_view>

#include "collector/recording/format.h"

namespace torchprof {

constexpr std::string_view kPythonMarkerPrefix = "py:";
// The operator that stands for a call of cudaGraphLaunch, around which PyTorch has none.
constexpr const char* kGraphReplayName = "CUDA graph replay";
constexpr std::string_view kCompilingPrefix = "torch.compile: ";  // starts the name of a compilation's range

// PyTorch's built-in range names, by meaning. kCollectiveCall is the operator record_param_comms.
enum class KnownName : uint8_t {
  kNone,
  kOptimizer,
  kFetch,
  kProfilerStep,
  kCollective,
  kRoutine,
  kCollectiveCall,
  kServerStep  // see server_steps.h
};

// What a name means to the schedule. Stored in bits 2 to 6 of the name record's flags.
class NameRole {
 public:
  constexpr explicit NameRole(uint8_t name_flags) : bits_(name_flags & 0x7c) {}
  constexpr NameRole(KnownName known_name, bool marks_step, bool marks_inside)
      : bits_(static_cast<uint8_t>(static_cast<int>(known_name) << 2 | (marks_step ? 32 : 0) |
                                   (marks_inside ? 64 : 0))) {}

  [[nodiscard]] constexpr KnownName known_name() const { return static_cast<KnownName>(bits_ >> 2 & 7); }
  [[nodiscard]] constexpr bool marks_step() const { return (bits_ & 32) != 0; }    // matches STEP
  [[nodiscard]] constexpr bool marks_inside() const { return (bits_ & 64) != 0; }  // matches inside=
  [[nodiscard]] constexpr uint8_t bits() const { return bits_; }

 private:
  uint8_t bits_;
};

// The user's STEP and inside= markers. Each is a name pattern, a py: function, or empty.
struct Markers {
  std::string step;
  std::string inside;

  [[nodiscard]] NameRole role_of(std::string_view name, SpanKind kind) const;
};

KnownName known_name_of(std::string_view range_name);
// Whether the frame is torch.compile's entry point. Operators under it are tracing or tuning, not the model.
bool is_compilers_frame(std::string_view file, std::string_view function);
bool is_import_frame(std::string_view file);
bool is_valid_marker(std::string_view marker);
// In `pattern`, '*' matches any text, and every other character matches itself.
bool matches_pattern(std::string_view pattern, std::string_view name);

}  // namespace torchprof
