// Where CPython keeps the fields that the library reads. The offsets come from CPython's headers, and a
// layout is used only after it has been checked against the C API.
#pragma once

#include <cstddef>
#include <optional>

namespace torchprof {

// Offsets in bytes: from the thread state to its frame (`frame`, and in some versions `then`), and of the
// fields within a frame, a code object, a string and a thread state.
struct PythonLayout {
  int minor_version = 0;
  bool is_free_threaded = false;
  size_t frame = 0;
  std::optional<size_t> then;
  size_t caller = 0;
  size_t code = 0;
  size_t position = 0;
  size_t locals = 0;
  std::optional<size_t> owner;
  size_t file = 0;
  size_t first_line = 0;
  size_t line_table = 0;
  size_t function = 0;
  std::optional<size_t> instructions;  // set if a position is an address, and not an instruction index
  size_t argument_count = 0;
  size_t flags = 0;
  size_t characters = 0;
  size_t wide_characters = 0;  // for strings with non-ASCII characters
  size_t thread_id = 0;
  size_t string_kind_bit =
      0;  // within a string's state; the bits for "compact" and "ASCII" follow the kind's three
  // The rest is only for free-threaded builds.
  std::optional<size_t> thread_status;
  // From Python 3.14, each thread runs a copy of the bytecode. A frame has an index into its code's array of
  // those.
  std::optional<size_t> copy_index;
  size_t copies = 0;
};

// An object's header is this much larger in a free-threaded build. find_python() sets it.
inline constinit size_t header_growth = 0;
// Moves the offset of an object's field from where builds with a GIL have it to where this build does.
inline size_t in_object(size_t offset) { return offset + header_growth; }

// These offsets are the same in every version. Pass those in objects through in_object().
constexpr size_t kObjectType = 8;
constexpr size_t kObjectLength = 16;  // in str and bytes objects, and in dicts
constexpr size_t kStringState = 32;
constexpr size_t kBytesContents = 32;
constexpr size_t kFirstCopy = 8;    // in the array of a code object's copies
constexpr size_t kNewerThread = 0;  // in a thread state
constexpr size_t kOlderThread = 8;
constexpr size_t kThreadsInterpreter = 16;

constexpr int kCodeSuspends = 0x20 | 0x80 | 0x200;  // CO_GENERATOR, CO_COROUTINE, CO_ASYNC_GENERATOR

// A frame with a higher `owner` value has no code, and only marks where C called into Python.
constexpr unsigned kLastOwnerWithCode = 2;

const PythonLayout& python_layout();  // valid once prepare_python_frames() has succeeded

}  // namespace torchprof
