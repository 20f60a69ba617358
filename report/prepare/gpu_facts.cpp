#include "report/prepare/gpu_facts.h"

#include "collector/base/text.h"
#include "report/model/inputs.h"
#include "report/prepare/communication.h"

namespace torchprof {
namespace {

// The first substring that matches decides a call's effect. HIP's names use the same words as CUDA's.
// The names that begin with "ur" are those of Intel's runtime.
constexpr auto kEffects = std::to_array<std::pair<std::string_view, CallEffect>>({
    {"Synchronize", CallEffect::kSync},
    {"urEventWait", CallEffect::kSync},
    {"urQueueFinish", CallEffect::kSync},
    {"urEnqueueUSMMemcpy", CallEffect::kAsyncCopy},
    {"Memcpy", CallEffect::kCopy},
    {"GraphLaunch", CallEffect::kGraphLaunch},
    {"Launch", CallEffect::kLaunch},
    {"alloc", CallEffect::kAllocation},
    {"Alloc", CallEffect::kAllocation},
    {"Free", CallEffect::kAllocation},
    {"HostRegister", CallEffect::kAllocation},
});

bool has(std::string_view name, std::string_view part) { return name.find(part) != std::string_view::npos; }

CallEffect effect_of(std::string_view name) {
  for (const auto& [part, effect] : kEffects) {
    if (has(name, part))
      return effect == CallEffect::kCopy && has(name, "Async") ? CallEffect::kAsyncCopy : effect;
  }
  return CallEffect::kOther;
}

// Recordings and traces both name a copy as Kineto does: "Memcpy HtoD (Pageable -> Device)".
CopyRoute route_of(std::string_view name) {
  using enum CopyRoute::Direction;
  const auto direction = has(name, "HtoD") ? kHostToDevice : has(name, "DtoH") ? kDeviceToHost : kOther;
  return {direction, has(name, "Pageable")};
}

void read_arguments(Collective& collective) {
  // Collective metadata names dtypes differently from operator inputs.
  static const std::map<std::string, uint64_t> element_sizes = {
      {"Byte", 1}, {"Char", 1},  {"Bool", 1}, {"Short", 2},  {"Half", 2},         {"BFloat16", 2},
      {"Int", 4},  {"Float", 4}, {"Long", 8}, {"Double", 8}, {"ComplexFloat", 8}, {"ComplexDouble", 16}};
  const auto text = [&](std::string_view key) {
    const auto found = std::ranges::find(collective.arguments, key, &Argument::key);
    return found == collective.arguments.end() ? std::string() : found->value;
  };
  const auto count = [&](std::string_view key) { return parse_number<uint64_t>(text(key)).value_or(0); };
  collective.name = text("Collective name");
  collective.group = text("Process Group Name");
  collective.members = text("Process Group Ranks");
  const std::string type = text("dtype");
  uint64_t size = type.starts_with("Float8") ? 1 : 0;
  if (element_sizes.contains(type)) size = element_sizes.at(type);
  collective.bytes = plausible_product(std::max(count("In msg nelems"), count("Out msg nelems")), size);
}

}  // namespace

void drop_nested_driver_calls(std::vector<CudaCall>& calls) {
  std::ranges::sort(calls, {},
                    [](const CudaCall& call) { return std::tie(call.correlation, call.start, call.kind); });
  size_t kept = 0;
  CudaCall outer;
  for (const CudaCall& call : calls) {
    if (call.kind == CallKind::kRuntime) outer = call;
    const bool nested = call.kind == CallKind::kDriver && call.correlation != 0 &&
                        call.correlation == outer.correlation && call.start <= outer.end;
    if (!nested) calls[kept++] = call;
  }
  calls.resize(kept);
}

void add_gpu_facts(const Names& names, Process& process) {
  GpuActivity& gpu = process.gpu;
  std::ranges::for_each(gpu.collectives, read_arguments);
  if (gpu.calls.empty() && gpu.events.empty()) return;
  NameCache effects(names, effect_of);
  NameCache routes(names, route_of);
  for (CudaCall& call : gpu.calls) call.effect = effects[call.name];
  for (DeviceEvent& event : gpu.events) {
    if (event.kind == DeviceEventKind::kCopy) event.route = routes[event.name];
  }
  mark_communication(names, process);
}

}  // namespace torchprof
