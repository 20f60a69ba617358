#include "shim/stacks/module_calls.h"

#include "collector/recording/recording_writer.h"
#include "shim/python/modules.h"

namespace torchprof {
namespace {

[[gnu::tls_model("initial-exec")]] thread_local StackSummary previous;
[[gnu::tls_model("initial-exec")]] thread_local uint64_t first_hash;  // of the current call's first operator

}  // namespace

[[gnu::hot]] void record_module_call(ThreadBuffer& buffer) {
  const PyObject* code = module_call_code.load(std::memory_order_acquire);
  if (code == nullptr) return;
  const StackSummary now = FrameWalk().summary(code);
  const StackSummary before = std::exchange(previous, now);
  const PyObject* module = now.outermost_module;
  const uint64_t hash = now.hash_in_module;
  // With no operator between two calls of one module, the only sign of a new call is its first operator.
  const bool same = module == before.outermost_module;
  if (same && (module == nullptr || hash != first_hash || hash == before.hash_in_module)) return;
  first_hash = hash;
  const NameId name = module == nullptr
                          ? NameId::kNone
                          : buffer.recording().names().intern(type_name(module), SpanKind::kOperator);
  buffer.events().append(ModuleCallRecord{
      head_of<ModuleCallRecord>(Tag::kModuleCall, static_cast<uint32_t>(name), same ? kModuleCalledAgain : 0),
      buffer.now(), reinterpret_cast<uint64_t>(module), buffer.thread()});
}

}  // namespace torchprof
