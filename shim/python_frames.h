// Reads the calling thread's own Python frames, without the GIL and without touching a reference count. That
// is safe inside an operator, since the frames cannot change until it returns. The layouts come from
// CPython's headers, and one is used only if it agrees with what the interpreter itself says.
#pragma once

#include "shim/python.h"

namespace torchprof {

struct PythonFrame {
  const PyObject* code;
  uint32_t position;  // differs from one instruction to another
  const void* locals;

  // Valid only if the function has one, and no inner function captures it.
  [[nodiscard]] const PyObject* first_argument() const;
};

// Needs the GIL, and a running frame. Returns whether frames can be read in this process.
bool prepare_python_frames();

// From the innermost frame outwards.
class FrameWalk {
 public:
  FrameWalk();
  std::optional<PythonFrame> next();

 private:
  const void* frame_ = nullptr;
};

const char* type_name(const PyObject* object);

}  // namespace torchprof
