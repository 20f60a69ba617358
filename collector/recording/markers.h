// The names that mean something to the schedule. A name is classified once, when it is first met, and its
// role is kept in its record, so the hot path tests one byte.
#pragma once

#include <string>
#include <string_view>

#include "collector/recording/format.h"

namespace torchprof {

constexpr std::string_view kPythonMarkerPrefix = "py:";
// Of the ranges that we put around compilations.
constexpr std::string_view kCompilingPrefix = "torch.compile: ";

// What PyTorch's own ranges say; the last is an operator.
enum class KnownName : uint8_t {
  kNone,
  kOptimizer,
  kFetch,
  kProfilerStep,
  kCollective,
  kRoutine,
  kCollectiveCall
};

// Bits 2 to 6 of a name's flags.
class Role {
 public:
  constexpr explicit Role(uint8_t name_flags) : bits_(name_flags & 0x7c) {}
  constexpr Role(KnownName known_name, bool marks_step, bool marks_inside)
      : bits_(static_cast<uint8_t>(static_cast<int>(known_name) << 2 | (marks_step ? 32 : 0) |
                                   (marks_inside ? 64 : 0))) {}

  [[nodiscard]] constexpr KnownName known_name() const { return static_cast<KnownName>(bits_ >> 2 & 7); }
  [[nodiscard]] constexpr bool marks_step() const { return (bits_ & 32) != 0; }    // it matches STEP
  [[nodiscard]] constexpr bool marks_inside() const { return (bits_ & 64) != 0; }  // it matches inside=
  [[nodiscard]] constexpr uint8_t bits() const { return bits_; }

 private:
  uint8_t bits_;
};

// What the user asked for: a pattern or a py: function each, or nothing.
struct Markers {
  std::string step;
  std::string inside;

  [[nodiscard]] Role role_of(std::string_view name, SpanKind kind) const;
};

KnownName known_name_of(std::string_view range_name);
// Whatever runs under such a frame is torch.compile tracing or tuning, and no work of the model's.
bool is_compilers_frame(std::string_view file, std::string_view function);
bool is_valid_marker(std::string_view marker);
// '*' stands for any text; everything else for itself.
bool matches_pattern(std::string_view pattern, std::string_view name);

}  // namespace torchprof
