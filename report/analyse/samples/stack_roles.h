// What each sampled stack is doing, as far as the library frames on it tell.
#pragma once

#include <string_view>
#include <vector>

#include "report/model/samples.h"

namespace torchprof {

// The outermost frame that names one of these decides.
enum class StackTask : uint8_t { kProgram, kImport, kCompile, kLoad, kCheckpoint, kDataLoader };

// The innermost frame alone decides among these.
enum class Leaf : uint8_t {
  kOther,
  kOperators,  // a backward pass or compiled code, which may run on other threads or bypass the dispatcher
  kCollective,
  kDevice,
  kSynchronisation,  // a queue, a lock, a future, a selector or a pipe
  kSocket,
};

struct StackRole {
  StackTask task{};
  Leaf leaf{};
  std::string_view imported;  // for kImport, the package that the program asked for
  StackIndex model_call{};    // the stack up to the outermost module's call
  bool in_model = false;
  bool in_backward = false;
  bool in_pytorch = false;  // only PyTorch and the standard library run inside PyTorch's outermost frame here
  bool in_worker = false;   // a DataLoader's
  bool makes_batch = false;
  bool starts_workers = false;
  bool saves_traceback = false;  // for anomaly detection
};

// Where a moment of a thread's time went. Each sample has exactly one cause.
enum class Cause : uint8_t {
  kOperators,
  kPyTorch,
  kPython,
  kBlocked,
  kData,
  kCommunication,
  kDevice,
  kCompiling,
  kCollecting,
  kGil,
  kCore,
  kUnknown,
};
constexpr auto kCauseNames = std::to_array<std::string_view>(
    {"operators", "PyTorch's own Python", "Python and other libraries", "blocked", "data loading",
     "waiting for other ranks", "waiting for the GPU", "compiling", "garbage collection",
     "waiting for the GIL", "waiting for a core", "unknown"});

class StackRoles {
 public:
  explicit StackRoles(const Stacks& stacks);

  const StackRole& operator[](StackIndex stack) const { return roles_[static_cast<size_t>(stack)]; }
  const StackRole& operator[](const Sample& sample) const { return (*this)[sample.stack]; }

  [[nodiscard]] Cause cause_of(const Sample& sample) const;
  [[nodiscard]] bool runs_operator(const Sample& sample) const;
  // Whether the thread only waits to be given work. That costs nothing, unless the thread runs the loop.
  [[nodiscard]] bool is_idle(const Sample& sample) const;

 private:
  std::vector<StackRole> roles_;
};

}  // namespace torchprof
