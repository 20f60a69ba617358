#include "report/read/recording/recorded_groups.h"

#include <fmt/format.h>

#include "report/io/readable.h"
#include "report/model/inputs.h"

namespace torchprof {
namespace {

std::optional<LoggedCall> read_call(const Recording& recording, const ClockLine& clock,
                                    const GroupCall& call) {
  const auto name = recording.names.find(call.name);
  if (call.number == 0 || name == recording.names.end()) return std::nullopt;
  const std::string& text = name->second.text;
  LoggedCall logged{{clock.unix_time(call.begin),
                     clock.unix_time(std::max(call.begin, call.end != Ticks{} ? call.end : recording.end))},
                    static_cast<int64_t>(call.number),
                    call.serial,
                    short_name(text.substr(text.find(':') + 1))};
  logged.is_open = call.end == Ticks{};
  logged.on_host = !text.starts_with("nccl:");
  logged.peer = call.peer;
  const bool has_one_size = logged.kind == "all_reduce" || logged.kind == "broadcast" ||
                            logged.kind == "reduce" || text == "gloo:all_gather";
  if (has_one_size && call.dtype >= 0)
    logged.size = fmt::format("{} {}", call.elements, dtype_name(call.dtype));
  return logged;
}

}  // namespace

std::vector<GroupProgress> read_groups(const Recording& recording, const ClockLine& clock) {
  std::vector<GroupProgress> groups;
  std::map<std::string, int> uses;
  for (const auto& [order, record] : recording.groups) {
    const auto name = recording.names.find(record.name);
    const std::string text = name == recording.names.end() ? "" : short_name(name->second.text);
    GroupProgress& group = groups.emplace_back(GroupProgress{text, uses[text]++, record.rank, record.size});
    // PyTorch 2.1 does not name its groups, so their calls cannot be compared between ranks.
    if (text.empty()) continue;
    group.message = read_call(recording, clock, record.message);
    for (const GroupCall& call : record.latest) {
      if (std::optional<LoggedCall> logged = read_call(recording, clock, call))
        group.latest.push_back(std::move(*logged));
    }
    std::ranges::sort(group.latest, {}, &LoggedCall::number);
  }
  return groups;
}

}  // namespace torchprof
