// Reads the calling thread's own Python frames, without the GIL and without touching a reference count. That
// is safe inside an operator, since the frames cannot change until it returns. The layouts come from
// CPython's headers, and one is used only if it agrees with what the interpreter itself says.
#pragma once

#include <string>

#include "shim/python/api.h"

namespace torchprof {

struct PythonFrame {
  const PyObject* code;
  uint32_t position;  // differs from one instruction to another
  const void* locals;

  // Null if the function has none. It is a cell if an inner function captures it.
  [[nodiscard]] const PyObject* first_argument() const;
  // Stands for all three below. The code's address would not, since new code is often put where old code was
  // freed. So this also samples its file's name and its line table.
  [[nodiscard]] uint64_t fingerprint() const;
  [[nodiscard]] std::string file() const;
  [[nodiscard]] std::string function() const;
  [[nodiscard]] int line() const;  // negative for the interpreter's own frames
};

// Needs the GIL, and a running frame. Returns whether frames can be read in this process.
bool prepare_python_frames();

// A stack, as far as its frames tell without a look at their code.
struct Outline {
  // Of each frame's position, and the address of its code or module. 0 if there is no frame.
  uint64_t hash = 0;
  const PyObject* outermost_module = nullptr;
  uint64_t path_in_module = 0;  // the same hash, of that module's frame and those inside it
};

// From the innermost frame outwards.
class FrameWalk {
 public:
  FrameWalk();
  explicit FrameWalk(std::nullopt_t /*no_frames*/) {}
  // Stays the same for as long as the thread runs no Python code; 0 if it has no frame.
  [[nodiscard]] uint64_t place() const;
  std::optional<PythonFrame> next();
  // Of the frames that are left. Those of `module_call` stand for their first argument.
  [[nodiscard]] Outline outline(const PyObject* module_call) const;

 private:
  const void* frame_ = nullptr;
};

const char* type_name(const PyObject* object);

}  // namespace torchprof
