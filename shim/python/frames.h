// Reads the calling thread's own Python frames, without the GIL and without changing reference counts. That
// is safe inside an operator, because the frames cannot change until the operator returns. The struct layouts
// come from CPython's headers, and a layout is used only after it is checked against the C API.
#pragma once

#include <string>

#include "collector/base/word_hash.h"
#include "shim/python/api.h"

namespace torchprof {

struct PythonFrame {
  const PyObject* code;
  uint32_t position;  // identifies the current instruction
  const void* locals;

  // Returns null if the function has no arguments, and a cell object if an inner function captures the first.
  [[nodiscard]] const PyObject* first_argument() const;
  // A hash that identifies file(), function() and line(). The code object's address is not enough, because
  // new code often reuses a freed address, so the hash covers the names and the line table.
  [[nodiscard]] uint64_t fingerprint() const;
  [[nodiscard]] std::string file() const;
  [[nodiscard]] std::string function() const;
  [[nodiscard]] int line() const;  // negative for the interpreter's own frames
};

// Needs the GIL and a running frame. Returns whether frames can be read in this process.
bool prepare_python_frames();

// Identifies a stack by the contents of its frames, without reading their code objects.
struct StackSummary {
  // A hash of each frame's position and the address of its code or nn.Module. 0 if there are no frames.
  uint64_t hash = 0;
  const PyObject* outermost_module = nullptr;
  uint64_t hash_in_module = 0;  // the same hash, over only that module's frame and the frames inside it
};

// Hashes a frame's address and its position.
inline uint64_t location_of(uintptr_t frame, uint32_t position) {
  return hash_word(position, uint64_t{frame});
}

// Iterates over the frames from the innermost outwards.
class FrameWalk {
 public:
  FrameWalk();
  explicit FrameWalk(std::nullopt_t /*no_frames*/) {}
  // Hashes the innermost frame and its position, which change only when Python code runs. 0 if no frame.
  [[nodiscard]] uint64_t location() const;
  std::optional<PythonFrame> next();
  // Covers the remaining frames. A frame whose code is `module_call` is identified by its first argument.
  [[nodiscard]] StackSummary summary(const PyObject* module_call) const;

 private:
  const void* frame_ = nullptr;
};

const char* type_name(const PyObject* object);
const char* name_of_type(const void* type);

// The rest decodes objects, and serves for copies of them too.

struct StoredCharacters {
  size_t offset = 0;  // from the start of the object
  size_t width = 0;
  size_t count = 0;
};
// Returns nullopt for an instance of a str subclass, whose characters are stored outside the object.
std::optional<StoredCharacters> find_characters(const void* string);
void append_utf8(uint32_t point, std::string& text);
// Converts a frame's position to an offset in bytes within its code.
uint32_t instruction_offset(uintptr_t code, uint32_t position);

// Converts a position in a thread's copy of the bytecode to the same position in the code object itself.
uint32_t position_outside_copy(uintptr_t code, uintptr_t copy, uint32_t position);

}  // namespace torchprof
