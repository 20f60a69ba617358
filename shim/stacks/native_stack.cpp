// Unwinding is slower than a small operator, so each distinct stack is unwound only once, and later calls
// find it by a hash of its return addresses. On AArch64 those are in a list of frame records. On x86-64,
// unwinding caches the frame size for each return address, and the walk adds the cached sizes.
#include "shim/stacks/native_stack.h"

#include <link.h>
#include <unwind.h>

#include <climits>

#include "collector/base/errno_guard.h"
#include "collector/base/field_at.h"
#include "collector/base/processor.h"
#include "shim/os/loader_lock.h"
#include "shim/process/startup.h"

namespace torchprof {
namespace {

constexpr auto kLibraries =
    std::to_array<std::string_view>({"libtorch_*", "libtorch.so*", "libc10*", "libc.so*", "libc-2.*",
                                     "libpthread*", "libstdc++*", "libgomp*", "ld-linux*"});
constexpr size_t kMaxFrames = 512;
constexpr int kSizeBits = 17;  // bits for a frame's size in words; an address needs the other 47

// Each entry is a return address in the high bits, and the size of the frame that it returns to in the low.
std::array<std::atomic<uint64_t>, 1 << 13> frame_sizes;
[[gnu::tls_model("initial-exec")]] thread_local const char* outermost_frame;

// An address can be in either of two slots.
std::atomic<uint64_t>& slot_of(uintptr_t address) {
  const uint64_t hash = hash_word(0, address);
  std::atomic<uint64_t>& first = frame_sizes[hash % frame_sizes.size()];
  const uint64_t entry = first.load(std::memory_order_relaxed);
  return entry == 0 || entry >> kSizeBits == address ? first : frame_sizes[(hash >> 32) % frame_sizes.size()];
}

// Returns nullopt unless the walk ends exactly at the outermost frame, which fails if a frame's size varies.
std::optional<uint64_t> hash_by_sizes(const char* frame) {
  uint64_t hash = 0;
  for (size_t count = 0; frame < outermost_frame && count < kMaxFrames; ++count) {
    const uintptr_t address = field_at<uintptr_t>(frame - sizeof(uintptr_t), 0);
    const uint64_t entry = slot_of(address).load(std::memory_order_relaxed);
    if (entry >> kSizeBits != address) return std::nullopt;
    hash = hash_word(hash, address);
    frame += entry % (1 << kSizeBits) * sizeof(uintptr_t);
  }
  return frame == outermost_frame ? std::optional(hash) : std::nullopt;
}

// If a function keeps no frame record, the hash differs from the unwound stack's, which only costs time.
std::optional<uint64_t> hash_by_records(const char* record) {
  constexpr uintptr_t kAddressBits = (uintptr_t{1} << 48) - 1;  // the rest may hold a signature
  constexpr size_t kRecordBytes = 2 * sizeof(uintptr_t);
  uint64_t hash = 0;
  for (size_t count = 0; record + kRecordBytes <= outermost_frame && count < kMaxFrames; ++count) {
    const auto* caller = field_at<const char*>(record, 0);
    if (caller == nullptr) return hash;
    if (caller <= record) break;
    hash = hash_word(hash, field_at<uintptr_t>(record, sizeof caller) & kAddressBits);
    record = caller;
  }
  return std::nullopt;
}

struct NativeFrame {
  uintptr_t address;
  uintptr_t stack_pointer;
};

std::vector<NativeFrame> unwind_from(const char* first) {
  std::vector<NativeFrame> frames;
  const std::lock_guard lock(library_list_mutex);
  _Unwind_Backtrace(
      [](_Unwind_Context* context, void* found) {
        auto& frames = *static_cast<std::vector<NativeFrame>*>(found);
        frames.push_back({_Unwind_GetIP(context), _Unwind_GetCFA(context)});
        return frames.size() < kMaxFrames ? _URC_NO_REASON : _URC_END_OF_STACK;
      },
      &frames);
  std::erase_if(frames, [first](const NativeFrame& frame) {
    return frame.stack_pointer < reinterpret_cast<uintptr_t>(first) || frame.address == 0;
  });
  return frames;
}

struct Location {
  uintptr_t address;
  std::optional<std::string> file;
};

// Avoids dladdr, which would block while another thread is in dlopen.
Location locate(uintptr_t address) {
  Location location{address};
  const std::lock_guard lock(library_list_mutex);
  dl_iterate_phdr(
      [](dl_phdr_info* file, size_t, void* wanted) {
        auto& location = *static_cast<Location*>(wanted);
        for (const ElfW(Phdr) & segment : std::span(file->dlpi_phdr, file->dlpi_phnum)) {
          if (segment.p_type != PT_LOAD ||
              location.address - file->dlpi_addr - segment.p_vaddr >= segment.p_memsz)
            continue;
          location = {location.address - file->dlpi_addr, file->dlpi_name};
          return 1;
        }
        return 0;
      },
      &location);
  return location;
}

bool is_library(const std::string& file) {
  return base_name(file) == base_name(startup().library_path) ||
         std::ranges::any_of(
             kLibraries, [&](std::string_view pattern) { return matches_pattern(pattern, base_name(file)); });
}

StackId intern(const std::vector<NativeFrame>& frames, RecordingWriter& recording) {
  StackId stack = StackId::kNone;
  for (auto frame = frames.rbegin(); frame != frames.rend(); ++frame) {
    const auto [address, file] = locate(frame->address);
    std::array<char, PATH_MAX> path{};
    if (!file || is_library(*file) ||
        realpath(file->empty() ? "/proc/self/exe" : file->c_str(), path.data()) == nullptr)
      continue;
    const FrameRecord record{.head = head_of<FrameRecord>(Tag::kFrame, 0, kNativeFrame),
                             .caller = stack,
                             .file = recording.names().intern(path.data(), SpanKind::kOperator),
                             .address = address};
    if (record.file == NameId::kNone || (stack = recording.stacks().intern(record)) == StackId::kNone)
      return StackId::kNone;
  }
  return stack;
}

[[gnu::noinline]] StackId unwind_and_learn(const char* first, RecordingWriter& recording) {
  const ErrnoGuard guard;
  const std::vector<NativeFrame> frames = unwind_from(first);
  if (frames.empty()) return StackId::kNone;
  uint64_t hash = 0;
  for (size_t i = 0; i + 1 < frames.size(); ++i) {
    hash = hash_word(hash, frames[i].address);
    const uint64_t words = (frames[i + 1].stack_pointer - frames[i].stack_pointer) / sizeof(uintptr_t);
    if (!kHasFrameRecords && words < 1 << kSizeBits)
      slot_of(frames[i].address) = frames[i].address << kSizeBits | words;
  }
  outermost_frame = first + (frames.back().stack_pointer - reinterpret_cast<uintptr_t>(first));
  if (const std::optional<StackId> known = recording.stacks().find(hash)) return *known;
  const StackId stack = intern(frames, recording);
  recording.stacks().remember(hash, stack);
  return stack;
}

}  // namespace

[[gnu::noinline]] StackId native_stack(RecordingWriter& recording) {
  const auto* first = static_cast<const char*>(__builtin_dwarf_cfa());
  const std::optional<uint64_t> hash =
      kHasFrameRecords ? hash_by_records(static_cast<const char*>(__builtin_frame_address(0)))
                       : hash_by_sizes(first);
  const std::optional<StackId> known = hash ? recording.stacks().find(*hash) : std::nullopt;
  return known ? *known : unwind_and_learn(first, recording);
}

}  // namespace torchprof
