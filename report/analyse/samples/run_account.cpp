// The length of each part of the run, and the named tasks within the parts.
#include "report/analyse/samples/account.h"

namespace torchprof {
namespace {

constexpr size_t kMaxImports = 8;

std::string name_of(const StackRole& role) {
  switch (role.task) {
    case StackTask::kImport:
      return role.imported.empty() ? "other imports" : "import " + std::string(role.imported);
    case StackTask::kCompile:
      return "compiling";
    case StackTask::kLoad:
      return "loading";
    case StackTask::kCheckpoint:
      return "checkpoints";
    case StackTask::kDataLoader:
      return "data loading";
    case StackTask::kProgram:
      break;
  }
  return {};
}

std::vector<RunDetail> details_of(const Profile& profile, const RunPhases& phases, RunPart part) {
  std::map<std::string, Nanos> times;
  phases.each_sample(phases[part], [&](const Sample& sample, Nanos time) {
    const StackRole& role = phases.roles()[sample];
    times[part == RunPart::kOther && role.task == StackTask::kProgram && role.in_model
              ? "model calls outside steps"
              : name_of(role)] += time;
  });
  const Nanos unnamed = std::exchange(times[""], Nanos());
  if (part == RunPart::kStartUp) {
    times["the program's own set-up"] = unnamed;
    times["before torch was loaded"] =
        length_within(phases[part], {profile.run->start, profile.samples.main()->life.start});
  }
  std::vector<RunDetail> all;
  for (const auto& [name, time] : times) all.push_back({part, name, time});
  std::ranges::stable_sort(all, std::greater(), &RunDetail::time);
  std::vector<RunDetail> details;
  RunDetail other_imports{part, "other imports"};
  size_t imports = 0;
  for (const RunDetail& detail : all) {
    if (detail.name == other_imports.name ||
        (detail.name.starts_with("import ") && ++imports > kMaxImports)) {
      other_imports.time += detail.time;
    } else if (detail.time > Nanos()) {
      details.push_back(detail);
    }
  }
  if (other_imports.time > Nanos()) details.push_back(other_imports);
  return details;
}

}  // namespace

RunAccount account_for_run(const Profile& profile, const RunPhases& phases) {
  RunAccount account{.total = profile.run.value_or(Interval()).length()};
  for (size_t i = 0; i < account.parts.size(); ++i) {
    const auto part = static_cast<RunPart>(i);
    account.parts.at(i) = total_length(phases[part]);
    if (phases.thread() != nullptr)
      std::ranges::move(details_of(profile, phases, part), std::back_inserter(account.details));
  }
  return account;
}

}  // namespace torchprof
