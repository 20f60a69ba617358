#include "shim/stacks/stacks.h"

#include "collector/base/errno_guard.h"
#include "collector/recording/recording_writer.h"
#include "collector/recording/stack_cache.h"
#include "shim/os/symbols.h"
#include "shim/process/process_recording.h"
#include "shim/process/startup.h"
#include "shim/python/epoch.h"
#include "shim/python/modules.h"
#include "shim/stacks/native_stack.h"

namespace torchprof {
namespace {

enum class Language : uint8_t { kNone, kPython, kNative };
Language language;
// Prevents recursion: traversing a model can start a garbage collection, which can run operators.
[[gnu::tls_model("initial-exec")]] thread_local bool naming_modules;

ModuleId intern_module(const ModulePath* path, RecordingWriter& recording) {
  if (path == nullptr) return ModuleId::kNone;
  const ModuleId parent = intern_module(path->parent, recording);
  const ModuleRecord record{head_of<ModuleRecord>(Tag::kModule, static_cast<uint32_t>(parent)),
                            recording.names().intern(path->attribute, SpanKind::kOperator),
                            recording.names().intern(path->type, SpanKind::kOperator)};
  const bool complete = (path->parent == nullptr || parent != ModuleId::kNone) &&
                        record.attribute != NameId::kNone && record.type != NameId::kNone;
  return complete ? recording.stacks().intern(record) : ModuleId::kNone;
}

uint64_t hash_frame(uint64_t seed, const PythonFrame& frame, const ModulePath* module) {
  return hash_word(hash_word(seed, frame.fingerprint()), module);
}

// Returns kNone if any frame cannot be stored, because a partial stack would blame the wrong line.
[[gnu::noinline]] StackId intern_python_stack(FrameWalk walk, const PyObject* call_code,
                                              RecordingWriter& recording) {
  const ErrnoGuard guard;
  StackTable& stacks = recording.stacks();
  if (stacks.is_new()) {
    for (const std::string& folder : library_folders())
      recording.journal().append_text(Tag::kLibraryFolder, folder);
  }
  std::vector<PythonFrame> frames;
  while (const std::optional<PythonFrame> frame = walk.next()) frames.push_back(*frame);
  StackId stack = StackId::kNone;
  for (auto frame = frames.rbegin(); frame != frames.rend(); ++frame) {
    const ModulePath* module = frame->code == call_code ? path_of(frame->first_argument()) : nullptr;
    // Cache each prefix, because a new stack usually differs from a known one only in its innermost frames.
    const uint64_t hash = hash_frame(~static_cast<uint64_t>(stack), *frame, module);
    if (const std::optional<StackId> known = stacks.find(hash)) {
      stack = *known;
      continue;
    }
    const int line = frame->line();
    if (line < 0) continue;
    const std::string file = frame->file();
    const std::string function = frame->function();
    const FrameRecord record{head_of<FrameRecord>(Tag::kFrame, static_cast<uint32_t>(line)), stack,
                             recording.names().intern(file, SpanKind::kOperator),
                             recording.names().intern(function, SpanKind::kOperator),
                             intern_module(module, recording)};
    if (record.file == NameId::kNone || record.function == NameId::kNone) return StackId::kNone;
    stack = stacks.intern(record);
    // Stop at the compiler's entry point, because the frames inside it are numerous and of no interest.
    if (stack == StackId::kNone || is_compilers_frame(file, function)) break;
    stacks.remember(hash, stack);
  }
  return stack;
}

struct FoundStack {
  StackId id;
  bool has_new_module;  // the stack includes a module that has no path yet
};

[[gnu::noinline]] FoundStack find_by_contents(FrameWalk frames, const PyObject* call_code,
                                              RecordingWriter& recording, bool may_take_gil) {
  uint64_t hash = 0;
  bool has_new_module = false;
  for (FrameWalk walk = frames; const std::optional<PythonFrame> frame = walk.next();) {
    const ModulePath* module = frame->code == call_code ? path_of(frame->first_argument()) : nullptr;
    has_new_module |= frame->code == call_code && module == nullptr;
    hash = hash_frame(hash, *frame, module);
  }
  if (has_new_module && may_take_gil && !naming_modules) {
    const ErrnoGuard guard;
    naming_modules = true;
    name_running_modules();
    naming_modules = false;
    return find_by_contents(FrameWalk(), call_code, recording, false);
  }
  if (const std::optional<StackId> known = recording.stacks().find(hash)) return {*known, has_new_module};
  const StackId stack = intern_python_stack(frames, call_code, recording);
  recording.stacks().remember(hash, stack);
  return {stack, has_new_module};
}

// Separate from the recording's stack cache, which entries from past epochs would otherwise fill.
constinit StackCache<1 << 15> stacks_by_summary;

[[gnu::hot]] StackId python_stack(FrameWalk frames, RecordingWriter& recording, bool may_take_gil) {
  const PyObject* call_code = module_call_code.load(std::memory_order_acquire);
  const uint64_t summary = frames.summary(call_code).hash;
  if (summary == 0) return StackId::kNone;
  // Hash the recording's address too, because a forked child has a new recording with different ids.
  const uint64_t hash =
      hash_word(hash_word(hash_word(0, python_epoch.load(std::memory_order_acquire)), &recording), summary);
  if (const std::optional<StackId> known = stacks_by_summary.find(hash)) return *known;
  const FoundStack found = find_by_contents(frames, call_code, recording, may_take_gil);
  if (!found.has_new_module) stacks_by_summary.remember(hash, found.id);
  return found.id;
}

StackId stack_now(ThreadBuffer& buffer, FrameWalk frames, bool may_take_gil) {
  if (language == Language::kPython) return python_stack(frames, buffer.recording(), may_take_gil);
  return language == Language::kNative ? native_stack(buffer.recording()) : StackId::kNone;
}

}  // namespace

void prepare_stacks() {
  if (!startup().settings.stack) return;
  if (python() != nullptr) {
    language = Language::kPython;
  } else if (loaded_library("libtorch_python") == nullptr) {
    language = Language::kNative;
  } else {
    add_notice(kUnreadableFrames);
  }
}

[[gnu::hot]] FrameWalk current_python_frames() {
  const bool readable =
      language == Language::kPython && module_call_code.load(std::memory_order_acquire) != nullptr;
  return readable ? FrameWalk() : FrameWalk(std::nullopt);
}

StackId current_stack(ThreadBuffer& buffer, FrameWalk frames) { return stack_now(buffer, frames, false); }

[[gnu::hot]] StackId stack_of_call(ThreadBuffer& buffer, FrameWalk frames) {
  return stack_now(buffer, frames, true);
}

}  // namespace torchprof
