#include "shim/python_frames.h"

#include <algorithm>
#include <array>

#include "shim/torch_layout.h"

namespace torchprof {
namespace {

// Offsets in bytes: from a thread's state to its frame, in one step or two, and then within a frame.
struct PythonLayout {
  int minor_version = 0;
  size_t frame = 0;
  std::optional<size_t> then;
  size_t caller = 0;
  size_t code = 0;
  size_t position = 0;
  size_t locals = 0;
};

constexpr auto kLayouts = std::to_array<PythonLayout>({
#include "shim/python_layouts.inc"
});

const PythonLayout* layout;

// From 3.14 the low bits of a reference are tags.
const PyObject* reference_at(const void* holder, size_t offset) {
  const auto* tagged = field_at<const char*>(holder, offset);
  return reinterpret_cast<const PyObject*>(tagged - (reinterpret_cast<uintptr_t>(tagged) & 3));
}

}  // namespace

const PyObject* PythonFrame::first_argument() const { return reference_at(locals, 0); }

bool prepare_python_frames() {
  const auto* known = std::ranges::find(kLayouts, python()->minor_version, &PythonLayout::minor_version);
  if (known == kLayouts.end() || !python()->has_usual_objects) return false;
  layout = known;
  const Reference code = Reference::borrowed(python()->PyEval_GetFrame()).attribute("f_code");
  const std::optional<PythonFrame> innermost = FrameWalk().next();
  return code && innermost && innermost->code == code.get();
}

FrameWalk::FrameWalk() {
  // Finalisation frees the frames of daemon threads whose operators are still running.
  const void* thread =
      python()->Py_IsInitialized() != 0 ? python()->PyGILState_GetThisThreadState() : nullptr;
  if (thread != nullptr) frame_ = field_at<const void*>(thread, layout->frame);
  if (frame_ != nullptr && layout->then) frame_ = field_at<const void*>(frame_, *layout->then);
}

std::optional<PythonFrame> FrameWalk::next() {
  if (frame_ == nullptr) return std::nullopt;
  const void* frame = std::exchange(frame_, field_at<const void*>(frame_, layout->caller));
  return PythonFrame{reference_at(frame, layout->code), field_at<uint32_t>(frame, layout->position),
                     static_cast<const char*>(frame) + layout->locals};
}

const char* type_name(const PyObject* object) {
  constexpr size_t kType = 8;
  constexpr size_t kName = 24;
  return field_at<const char*>(field_at<const void*>(object, kType), kName);
}

}  // namespace torchprof
