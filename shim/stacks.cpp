#include "shim/stacks.h"

#include "collector/errno_guard.h"
#include "collector/recording_writer.h"
#include "shim/native_stack.h"
#include "shim/process_recording.h"
#include "shim/python_modules.h"
#include "shim/startup.h"
#include "shim/symbols.h"

namespace torchprof {
namespace {

enum class Language : uint8_t { kNone, kPython, kNative };
Language language;
// Looking at a model can start a garbage collection, and that can run operators.
[[gnu::tls_model("initial-exec")]] thread_local bool placing_modules;

ModuleId intern_module(const ModulePlace* place, RecordingWriter& recording) {
  if (place == nullptr) return ModuleId::kNone;
  const ModuleId parent = intern_module(place->parent, recording);
  const ModuleRecord record{head_of<ModuleRecord>(Tag::kModule, static_cast<uint32_t>(parent)),
                            recording.names().intern(place->attribute, SpanKind::kOperator),
                            recording.names().intern(place->type, SpanKind::kOperator)};
  const bool whole = (place->parent == nullptr || parent != ModuleId::kNone) &&
                     record.attribute != NameId::kNone && record.type != NameId::kNone;
  return whole ? recording.stacks().intern(record) : ModuleId::kNone;
}

// A stack is whole or kNone, since its outer part would blame the wrong line.
[[gnu::noinline]] StackId intern_python_stack(const PyObject* call_code, RecordingWriter& recording) {
  const ErrnoGuard guard;
  if (recording.stacks().is_new()) {
    for (const std::string& folder : library_folders())
      recording.journal().append_text(Tag::kLibraryFolder, folder);
  }
  std::vector<PythonFrame> frames;
  for (FrameWalk walk; const std::optional<PythonFrame> frame = walk.next();) frames.push_back(*frame);
  StackId stack = StackId::kNone;
  for (auto frame = frames.rbegin(); frame != frames.rend(); ++frame) {
    const int line = frame->line();
    if (line < 0) continue;
    const std::string file = frame->file();
    const std::string function = frame->function();
    const FrameRecord record{head_of<FrameRecord>(Tag::kFrame, static_cast<uint32_t>(line)), stack,
                             recording.names().intern(file, SpanKind::kOperator),
                             recording.names().intern(function, SpanKind::kOperator),
                             frame->code == call_code
                                 ? intern_module(place_of(frame->first_argument()), recording)
                                 : ModuleId::kNone};
    if (record.file == NameId::kNone || record.function == NameId::kNone) return StackId::kNone;
    stack = recording.stacks().intern(record);
    // The compiler's own stacks are endlessly varied, and of no interest.
    if (stack == StackId::kNone || is_compilers_frame(file, function)) break;
  }
  return stack;
}

StackId python_stack(RecordingWriter& recording, bool may_take_gil) {
  const PyObject* call_code = module_call_code.load(std::memory_order_acquire);
  if (call_code == nullptr) return StackId::kNone;
  uint64_t hash = 0;
  bool has_new_module = false;
  for (FrameWalk walk; const std::optional<PythonFrame> frame = walk.next();) {
    if (frame->code == call_code) {
      const ModulePlace* place = place_of(frame->first_argument());
      has_new_module |= place == nullptr;
      hash = hash_word(hash + frame->position, place);
    } else {
      hash = hash_word(hash, frame->fingerprint());
    }
  }
  if (has_new_module && may_take_gil && !placing_modules) [[unlikely]] {
    const ErrnoGuard guard;
    placing_modules = true;
    place_running_modules();
    placing_modules = false;
    return python_stack(recording, false);
  }
  if (hash == 0) return StackId::kNone;
  if (const std::optional<StackId> known = recording.stacks().find(hash)) return *known;
  const StackId stack = intern_python_stack(call_code, recording);
  recording.stacks().remember(hash, stack);
  return stack;
}

StackId stack_now(ThreadBuffer& buffer, bool may_take_gil) {
  if (language == Language::kPython) return python_stack(buffer.recording(), may_take_gil);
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
    note(kUnreadableFrames);
  }
}

StackId current_stack(ThreadBuffer& buffer) { return stack_now(buffer, false); }

StackId stack_of_call(ThreadBuffer& buffer) { return stack_now(buffer, true); }

uint64_t place_in_program() {
  return language == Language::kPython && module_call_code.load(std::memory_order_acquire) != nullptr
             ? FrameWalk().place()
             : 0;
}

}  // namespace torchprof
