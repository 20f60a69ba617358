#include "shim/sampler/code_cache.h"

#include "collector/base/field_at.h"
#include "collector/recording/markers.h"
#include "shim/python/api.h"
#include "shim/python/epoch.h"
#include "shim/python/frames.h"
#include "shim/python/layout.h"
#include "shim/python/line_table.h"

namespace torchprof {
namespace {

constexpr size_t kMaxCharacters = 4096;
constexpr size_t kMaxTableBytes = 4 << 20;

// Returns nullopt unless the object has exactly this type.
std::optional<std::string> copy_object(Address object, const PyObject* type, size_t bytes) {
  std::string copy(bytes, '\0');
  const bool valid = copy_memory(object, copy.data(), bytes) == 0 &&
                     field_at<const PyObject*>(copy.data(), in_object(kObjectType)) == type;
  return valid ? std::optional(std::move(copy)) : std::nullopt;
}

std::optional<std::string> copy_bytes(Address object) {
  const auto head = copy_object(object, python()->PyBytes_Type, in_object(kBytesContents));
  if (!head || field_at<size_t>(head->data(), in_object(kObjectLength)) > kMaxTableBytes) return std::nullopt;
  std::string bytes(field_at<size_t>(head->data(), in_object(kObjectLength)), '\0');
  if (!bytes.empty() && copy_memory(object + in_object(kBytesContents), bytes.data(), bytes.size()) != 0)
    return std::nullopt;
  return bytes;
}

std::optional<std::string> copy_text(Address object) {
  const auto head = copy_object(object, python()->PyUnicode_Type, in_object(kStringState) + sizeof(uint16_t));
  if (!head) return std::nullopt;
  const std::optional<StoredCharacters> stored = find_characters(head->data());
  if (!stored || stored->count > kMaxCharacters) return std::nullopt;
  std::string characters(stored->count * stored->width, '\0');
  if (!characters.empty() && copy_memory(object + stored->offset, characters.data(), characters.size()) != 0)
    return std::nullopt;
  std::string text;
  for (size_t at = 0; at < characters.size(); at += stored->width) {
    uint32_t point = 0;
    std::memcpy(&point, &characters[at], stored->width);
    append_utf8(point, text);
  }
  return text;
}

}  // namespace

const CopiedCode* CodeCache::find(Address code) {
  if (const auto known = codes_.find(code); known != codes_.end()) return &known->second;
  const PythonLayout& layout = python_layout();
  const auto fields = copy_object(code, python()->PyCode_Type, layout.line_table + sizeof(Address));
  if (!fields) return nullptr;
  const auto file = copy_text(field_at<Address>(fields->data(), layout.file));
  const auto name = copy_text(field_at<Address>(fields->data(), layout.function));
  auto table = copy_bytes(field_at<Address>(fields->data(), layout.line_table));
  const auto function = file && name && table ? stacks_.function(*file, *name) : std::nullopt;
  if (!function) return nullptr;
  return &(codes_[code] = {.function = *function,
                           .first_line = field_at<int>(fields->data(), layout.first_line),
                           .line_table = std::move(*table),
                           .suspends = (field_at<int>(fields->data(), layout.flags) & kCodeSuspends) != 0,
                           .is_compiler = is_compilers_frame(*file, *name),
                           .is_import = is_import_frame(*file)});
}

std::optional<int> CodeCache::line_of(const CopiedCode& copy, Address code, uint32_t position) {
  const auto offset = static_cast<int32_t>(instruction_offset(code, position));
  // A frame that has not begun to run is one instruction before its start.
  if (offset == -2 || copy.line_table.empty()) return copy.first_line;
  if (offset < 0) return std::nullopt;
  return line_at(copy.line_table, python_layout().minor_version, copy.first_line,
                 static_cast<size_t>(offset));
}

bool CodeCache::forget_if_stale() {
  const uint64_t epoch = python_epoch.load(std::memory_order_acquire);
  if (std::exchange(epoch_, epoch) == epoch) return false;
  forget();
  return true;
}

void CodeCache::forget() {
  codes_.clear();
  ++version_;
}

}  // namespace torchprof
