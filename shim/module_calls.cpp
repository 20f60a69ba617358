#include "shim/module_calls.h"

#include "collector/recording_writer.h"
#include "shim/python_modules.h"

namespace torchprof {
namespace {

// Where an operator is: in which outermost module, and by what path of calls inside it.
struct Place {
  const PyObject* module;
  uint64_t path;
};
[[gnu::tls_model("initial-exec")]] thread_local Place previous;
[[gnu::tls_model("initial-exec")]] thread_local uint64_t first_path;  // in the current call

Place find_place(const PyObject* code) {
  Place place{};
  uint64_t path = 0;
  for (FrameWalk walk; const std::optional<PythonFrame> frame = walk.next();) {
    // Identical layers differ only in which module they are.
    const PyObject* module = frame->code == code ? frame->first_argument() : nullptr;
    path =
        (path ^ reinterpret_cast<uint64_t>(module != nullptr ? module : frame->code)) * 0x9e3779b97f4a7c15 +
        frame->position;
    if (module != nullptr) place = {module, path};
  }
  return place;
}

}  // namespace

void note_module_call(ThreadBuffer& buffer) {
  const PyObject* code = module_call_code.load(std::memory_order_acquire);
  if (code == nullptr) return;
  const Place place = find_place(code);
  const Place before = std::exchange(previous, place);
  // With no operator between two calls, all that shows is the first operator coming round again.
  const bool same = place.module == before.module;
  if (same && (place.module == nullptr || place.path != first_path || place.path == before.path)) return;
  first_path = place.path;
  const NameId name = place.module == nullptr
                          ? NameId::kNone
                          : buffer.recording().names().intern(type_name(place.module), SpanKind::kOperator);
  buffer.events().append(ModuleCallRecord{
      head_of<ModuleCallRecord>(Tag::kModuleCall, static_cast<uint32_t>(name), same ? kCameRound : 0),
      buffer.now(), reinterpret_cast<uint64_t>(place.module), buffer.thread()});
}

}  // namespace torchprof
