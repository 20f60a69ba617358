#include "shim/python/frames.h"

#include <algorithm>
#include <array>

#include "collector/base/field_at.h"
#include "collector/base/text.h"
#include "collector/base/word_hash.h"
#include "collector/recording/format.h"
#include "shim/python/layout.h"
#include "shim/python/line_table.h"

namespace torchprof {
namespace {

constexpr auto kLayouts = std::to_array<PythonLayout>({
#include "shim/python/layouts.inc"
});

const PythonLayout* layout;

// Since Python 3.14, the low bits of a stack reference are tags.
const PyObject* reference_at(const void* holder, size_t offset) {
  const auto* tagged = field_at<const char*>(holder, offset);
  return reinterpret_cast<const PyObject*>(tagged - (reinterpret_cast<uintptr_t>(tagged) & 3));
}

std::string_view stored_characters(const void* string) {
  const StoredCharacters stored = find_characters(string).value_or(StoredCharacters());
  return {static_cast<const char*>(string) + stored.offset, stored.width * stored.count};
}

std::string_view stored_bytes(const void* bytes) {
  return {static_cast<const char*>(bytes) + in_object(kBytesContents),
          field_at<size_t>(bytes, in_object(kObjectLength))};
}

std::string utf8_of(const PyObject* string) {
  std::string text;
  for (ssize_t i = 0, length = python()->PyUnicode_GetLength(string); i < length; ++i)
    append_utf8(python()->PyUnicode_ReadChar(string, i), text);
  return text;
}

// Another thread may replace the array of copies and free the old one, so the array is read until it holds
// still.
[[gnu::noinline]] uint32_t position_in_original(const PyObject* code, int32_t index, uint32_t position) {
  const auto& array =
      *reinterpret_cast<const void* const*>(reinterpret_cast<const char*>(code) + layout->copies);
  while (index != 0) {
    const void* copies = load_acquire(array);
    const auto copy = field_at<uintptr_t>(copies, kFirstCopy + sizeof(void*) * index);
    std::atomic_thread_fence(std::memory_order_acquire);
    if (copies == load_acquire(array))
      return position_outside_copy(reinterpret_cast<uintptr_t>(code), copy, position);
  }
  return position;
}

}  // namespace

uint32_t position_outside_copy(uintptr_t code, uintptr_t copy, uint32_t position) {
  return position + static_cast<uint32_t>(code + layout->instructions.value_or(0) - copy);
}

const PythonLayout& python_layout() { return *layout; }

std::optional<StoredCharacters> find_characters(const void* string) {
  const unsigned state = field_at<uint16_t>(string, in_object(kStringState)) >> layout->string_kind_bit;
  const size_t width = state & 7;
  const bool compact = (state & 8) != 0;
  const bool ascii = (state & 16) != 0;
  if (!compact || width == 0 || width > sizeof(uint32_t)) return std::nullopt;
  return StoredCharacters{ascii ? layout->characters : layout->wide_characters, width,
                          field_at<size_t>(string, in_object(kObjectLength))};
}

// Python keeps a file name's undecodable bytes as surrogates.
void append_utf8(uint32_t point, std::string& text) {
  const bool is_byte = point < 0x80 || (point >= 0xdc80 && point <= 0xdcff);
  const int more = is_byte ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
  text += static_cast<char>(is_byte ? point : 0xff80U >> more | point >> 6 * more);
  for (int left = more - 1; left >= 0; --left) text += static_cast<char>(0x80 | (point >> 6 * left & 63));
}

uint32_t instruction_offset(uintptr_t code, uint32_t position) {
  return layout->instructions ? position - static_cast<uint32_t>(code + *layout->instructions) : position * 2;
}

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
  const uint32_t offset = instruction_offset(reinterpret_cast<uintptr_t>(code), position);
  // Without a GIL, CPython's own function takes a lock, which needs a thread that is running Python.
  if (layout->is_free_threaded) {
    const int line = line_at(stored_bytes(field_at<const void*>(code, layout->line_table)),
                             layout->minor_version, field_at<int>(code, layout->first_line), offset)
                         .value_or(0);
    return line > 0 ? line : -1;
  }
  return python()->PyCode_Addr2Line(code, static_cast<int>(offset));
}

bool prepare_python_frames() {
  const auto* known = std::ranges::find_if(kLayouts, [](const PythonLayout& each) {
    return each.minor_version == python()->minor_version &&
           each.is_free_threaded == python()->is_free_threaded();
  });
  if (known == kLayouts.end()) return false;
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
  return frame_ == nullptr
             ? 0
             : location_of(reinterpret_cast<uintptr_t>(frame_), field_at<uint32_t>(frame_, layout->position));
}

std::optional<PythonFrame> FrameWalk::next() {
  while (frame_ != nullptr) {
    const void* frame = std::exchange(frame_, field_at<const void*>(frame_, layout->caller));
    if (layout->owner && field_at<uint8_t>(frame, *layout->owner) > kLastOwnerWithCode) continue;
    const PyObject* code = reference_at(frame, layout->code);
    auto position = field_at<uint32_t>(frame, layout->position);
    if (layout->copy_index) [[unlikely]] {
      position = position_in_original(code, field_at<int32_t>(frame, *layout->copy_index), position);
    }
    return PythonFrame{code, position, static_cast<const char*>(frame) + layout->locals};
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

const char* type_name(const PyObject* object) { return name_of_type(type_of(object)); }

const char* name_of_type(const void* type) {
  constexpr size_t kName = 24;
  return field_at<const char*>(type, in_object(kName));
}

}  // namespace torchprof
