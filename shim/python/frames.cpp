#include "shim/python/frames.h"

#include <algorithm>
#include <array>

#include "collector/base/field_at.h"
#include "collector/base/text.h"
#include "collector/base/word_hash.h"

namespace torchprof {
namespace {

// Offsets in bytes: from the thread state to its frame (`frame`, and in some versions `then`), and of the
// fields within a frame, a code object and a string.
struct PythonLayout {
  int minor_version = 0;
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
  size_t characters = 0;
  size_t wide_characters = 0;  // for strings with non-ASCII characters
};

constexpr auto kLayouts = std::to_array<PythonLayout>({
#include "shim/python/layouts.inc"
});

const PythonLayout* layout;

// Since Python 3.14, the low bits of a stack reference are tags.
const PyObject* reference_at(const void* holder, size_t offset) {
  const auto* tagged = field_at<const char*>(holder, offset);
  return reinterpret_cast<const PyObject*>(tagged - (reinterpret_cast<uintptr_t>(tagged) & 3));
}

constexpr size_t kLength = 16;  // the offset of the length in str and bytes objects

// Returns empty for an instance of a str subclass, whose characters are stored outside the object.
std::string_view stored_characters(const void* string) {
  constexpr size_t kState = 32;
  const auto state = field_at<uint8_t>(string, kState);
  const size_t width = state >> 2 & 7;
  const bool compact = (state & 32) != 0;
  const bool ascii = (state & 64) != 0;
  return {static_cast<const char*>(string) + (ascii ? layout->characters : layout->wide_characters),
          compact ? width * field_at<size_t>(string, kLength) : 0};
}

std::string_view stored_bytes(const void* bytes) {
  constexpr size_t kContents = 32;
  return {static_cast<const char*>(bytes) + kContents, field_at<size_t>(bytes, kLength)};
}

// Python keeps a file name's undecodable bytes as surrogates.
std::string utf8_of(const PyObject* string) {
  std::string text;
  for (ssize_t i = 0, length = python()->PyUnicode_GetLength(string); i < length; ++i) {
    const uint32_t point = python()->PyUnicode_ReadChar(string, i);
    const bool is_byte = point < 0x80 || (point >= 0xdc80 && point <= 0xdcff);
    const int more = is_byte ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
    text += static_cast<char>(is_byte ? point : 0xff80U >> more | point >> 6 * more);
    for (int left = more - 1; left >= 0; --left) text += static_cast<char>(0x80 | (point >> 6 * left & 63));
  }
  return text;
}

}  // namespace

const PyObject* PythonFrame::first_argument() const {
  return field_at<int>(code, layout->argument_count) > 0 ? reference_at(locals, 0) : nullptr;
}

uint64_t PythonFrame::fingerprint() const {
  const std::string_view lines = stored_bytes(field_at<const void*>(code, layout->line_table));
  const std::string_view file = stored_characters(field_at<const void*>(code, layout->file));
  const uint64_t start =
      hash_word(uint64_t{position} << 32 | field_at<uint32_t>(code, layout->first_line), code);
  const std::string_view function = stored_characters(field_at<const void*>(code, layout->function));
  return hash_text(lines, hash_text(function, hash_text(file, start)));
}

std::string PythonFrame::file() const { return utf8_of(field_at<const PyObject*>(code, layout->file)); }

std::string PythonFrame::function() const {
  return utf8_of(field_at<const PyObject*>(code, layout->function));
}

int PythonFrame::line() const {
  const uint32_t offset =
      layout->instructions
          ? position - static_cast<uint32_t>(reinterpret_cast<uintptr_t>(code) + *layout->instructions)
          : position * 2;
  return python()->PyCode_Addr2Line(code, static_cast<int>(offset));
}

bool prepare_python_frames() {
  const auto* known = std::ranges::find(kLayouts, python()->minor_version, &PythonLayout::minor_version);
  if (known == kLayouts.end() || !python()->has_usual_objects) return false;
  layout = known;
  const Reference frame = Reference::borrowed(python()->PyEval_GetFrame());
  const Reference code = frame.code_of_frame();
  const std::optional<PythonFrame> innermost = FrameWalk().next();
  return code && innermost && innermost->code == code.get() &&
         field_at<const PyObject*>(code.get(), layout->file) == code.attribute("co_filename").get() &&
         field_at<const PyObject*>(code.get(), layout->line_table) == code.attribute("co_linetable").get() &&
         field_at<const PyObject*>(code.get(), layout->function) ==
             code.attribute(layout->instructions ? "co_qualname" : "co_name").get() &&
         innermost->line() == frame.attribute("f_lineno").integer();
}

[[gnu::hot]] FrameWalk::FrameWalk() {
  // Finalisation frees the frames of daemon threads whose operators are still running.
  const void* thread =
      python()->Py_IsInitialized() != 0 ? python()->PyGILState_GetThisThreadState() : nullptr;
  if (thread != nullptr) frame_ = field_at<const void*>(thread, layout->frame);
  if (frame_ != nullptr && layout->then) frame_ = field_at<const void*>(frame_, *layout->then);
}

[[gnu::hot]] uint64_t FrameWalk::location() const {
  return frame_ == nullptr ? 0 : hash_word(field_at<uint32_t>(frame_, layout->position), frame_);
}

std::optional<PythonFrame> FrameWalk::next() {
  // A frame with a higher `owner` value has no code, and only marks where C called into Python.
  constexpr uint8_t kLastOwnerWithCode = 2;
  while (frame_ != nullptr) {
    const void* frame = std::exchange(frame_, field_at<const void*>(frame_, layout->caller));
    if (layout->owner && field_at<uint8_t>(frame, *layout->owner) > kLastOwnerWithCode) continue;
    return PythonFrame{reference_at(frame, layout->code), field_at<uint32_t>(frame, layout->position),
                       static_cast<const char*>(frame) + layout->locals};
  }
  return std::nullopt;
}

[[gnu::hot, gnu::flatten]] StackSummary FrameWalk::summary(const PyObject* module_call) const {
  StackSummary summary;
  for (FrameWalk walk = *this; const std::optional<PythonFrame> frame = walk.next();) {
    // Hash the module's address, because identical layers run the same code.
    const PyObject* module = frame->code == module_call ? reference_at(frame->locals, 0) : nullptr;
    summary.hash =
        hash_word(hash_word(0, frame->position) + summary.hash, module != nullptr ? module : frame->code);
    if (module != nullptr) summary = {summary.hash, module, summary.hash};
  }
  return summary;
}

const char* type_name(const PyObject* object) {
  constexpr size_t kName = 24;
  return field_at<const char*>(type_of(object), kName);
}

}  // namespace torchprof
