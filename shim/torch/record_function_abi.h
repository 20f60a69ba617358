// The parts of PyTorch's observer interface that are the same in every supported version, declared without
// its headers. scripts/layout_probe.cpp asserts that they match. No standard-library type crosses this
// boundary: pip wheels use either of two std::string ABIs.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "shim/os/hidden_result.h"

namespace torchprof {

constexpr int kScopeCount = 10;
constexpr uint8_t kUserScope = 7;

struct RecordFunction;  // opaque

// c10::IValue. The tags from kRealTag to TorchLayout::boolean_tag are scalars.
struct Value {
  union {
    int64_t word;
    const void* object;
  };
  uint32_t tag;
};
constexpr uint32_t kTensorTag = 1;
constexpr uint32_t kRealTag = 3;
constexpr uint32_t kComplexTag = 4;
constexpr uint32_t kIntegerTag = 5;

// c10::impl::SizesAndStrides. Above 5 dimensions, sizes[0] holds a pointer to the sizes and then the strides.
struct SizesAndStrides {
  size_t count;
  std::array<int64_t, 5> sizes;
  std::array<int64_t, 5> strides;
};
// Whether a tensor subclass computes its own strides or sizes, in which case the stored values are invalid.
enum class SizePolicy : uint8_t { kStored, kOwnStrides, kOwnSizes };

// PyTorch owns this through a unique_ptr, and only ever calls its virtual destructor. Any class whose first
// virtual function is its destructor can therefore be used in its place.
struct ObserverContext;

// Has a unique_ptr's calling convention: the user-provided destructor makes it return through memory.
struct OwnedContext {
  ObserverContext* context;
  ~OwnedContext() {}  // NOLINT(modernize-use-equals-default)
};

struct CallbackPair {
  OwnedContext (*start)(const RecordFunction&) = nullptr;
  void (*end)(const RecordFunction&, ObserverContext*) = nullptr;
};

// The callbacks that one RecordFunction will run.
struct StepCallbacks {
  CallbackPair* pairs;
  uint32_t size;
  uint32_t capacity;
  std::array<CallbackPair, 4> first_pairs;
  uint64_t thread_id;
  uint8_t scope;
  bool needs_inputs;
  bool needs_outputs;
  std::array<uint8_t, 5> padding;  // zeroed, in case a later version adds flags here
};
constexpr uint8_t kOperatorScope = 0;

// at::RecordFunctionTLS.
struct ThreadCallbacks {
  std::array<void*, 3> callbacks;
  bool enabled;
};

// at::getStepCallbacks and at::getStepCallbacksUnlessEmpty.
using GetCallbacks = HiddenResult(uint8_t scope);
#define STEP_CALLBACKS "_ZN2at16getStepCallbacksENS_11RecordScopeE"
#define STEP_CALLBACKS_UNLESS_EMPTY "_ZN2at27getStepCallbacksUnlessEmptyENS_11RecordScopeE"

struct RecordFunctionCallback {
  CallbackPair pair;
  double probability = 1.0;
  std::array<bool, kScopeCount> scopes = {};
  bool needs_inputs = false;
  bool needs_outputs = false;
  bool needs_ids = false;
};

}  // namespace torchprof
