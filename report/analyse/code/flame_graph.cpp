#include "collector/base/text.h"
#include "report/analyse/code/cost_tree.h"
#include "report/model/kernel_names.h"

namespace torchprof {
namespace {

constexpr size_t kMaxNodes = 1500;
constexpr size_t kMaxKernels = 5;

struct FlameLabel {
  FlameKind kind{};
  std::string_view name;
  std::string_view file;
  int line = 0;
  std::string_view package;

  auto operator<=>(const FlameLabel&) const = default;
};

class FlameTree {
 public:
  explicit FlameTree(const Profile& profile)
      : profile_(profile),
        operator_nodes_(profile.stacks.size()),
        sample_nodes_(profile.samples.stacks.size()) {
    operator_nodes_.front() = sample_nodes_.front() = CostTree::kRoot;
  }

  void add(const CallSite& site) {
    const FlameKind kind = site.backward ? FlameKind::kBackward : FlameKind::kOperator;
    const uint32_t node = child(node_of(profile_.stacks, site.stack, operator_nodes_),
                                {kind, operator_name(profile_.names, site)});
    tree_.charge(node, site.cost);
    for (const auto& [name, cost] : site.kernels) kernels_[node][name] += cost;
  }

  void add(StackIndex stack, Cause cause, const Cost& cost) {
    const uint32_t caller = node_of(profile_.samples.stacks, stack, sample_nodes_);
    tree_.charge(child(caller, {FlameKind::kPython, kCauseNames.at(static_cast<size_t>(cause))}), cost);
  }

  [[nodiscard]] std::vector<FlameRow> rows() const {
    std::vector<FlameRow> rows;
    std::vector<FlameRow> remainders;  // "(N smaller)" rows, each held back until its siblings are listed
    const auto flush_remainders = [&](uint32_t depth) {
      for (; !remainders.empty() && remainders.back().depth >= depth; remainders.pop_back())
        rows.push_back(remainders.back());
    };
    for (const CostTree::Listed& entry : tree_.list(kMaxNodes)) {
      const bool root = entry.node == CostTree::kRoot;
      if (!root) {
        flush_remainders(entry.depth + 1);
        const FlameLabel& label = labels_[entry.node];
        rows.push_back({entry.depth, label.kind, std::string(label.name), std::string(base_name(label.file)),
                        label.line, entry.total, std::string(label.package), kernels_of(entry.node)});
      }
      if (entry.unlisted_children == 0) continue;
      remainders.push_back({.depth = root ? 0 : entry.depth + 1,
                            .kind = FlameKind::kRest,
                            .name = "(" + std::to_string(entry.unlisted_children) + " smaller)",
                            .cost = entry.unlisted});
    }
    flush_remainders(0);
    return rows;
  }

 private:
  uint32_t child(uint32_t parent, const FlameLabel& label) {
    const auto [entry, added] = children_.try_emplace({parent, label});
    if (added) {
      entry->second = tree_.add_child(parent);
      labels_.push_back(label);
    }
    return entry->second;
  }

  [[nodiscard]] std::vector<FlameKernel> kernels_of(uint32_t node) const {
    const auto found = kernels_.find(node);
    if (found == kernels_.end()) return {};
    std::map<std::string, Cost> by_name;
    for (const auto& [name, cost] : found->second)
      by_name[short_kernel_name(profile_.names[name].text)] += cost;
    auto kernels = transformed(by_name, [](const auto& entry) {
      return FlameKernel{entry.first, entry.second};
    });
    keep_largest(kernels, kMaxKernels,
                 [](const FlameKernel& kernel) { return kernel.cost.recorded.device(); });
    return kernels;
  }

  using KnownNodes = std::vector<std::optional<uint32_t>>;  // by stack

  uint32_t node_of(const Stacks& stacks, StackIndex stack, KnownNodes& known) {
    std::vector<StackIndex> unvisited;
    for (; !known[static_cast<size_t>(stack)]; stack = stacks[stack].caller) unvisited.push_back(stack);
    uint32_t node = known[static_cast<size_t>(stack)].value_or(CostTree::kRoot);
    for (; !unvisited.empty(); unvisited.pop_back()) {
      const Call& call = stacks[unvisited.back()];
      if (call.module != ModuleIndex::kNone)
        node = child(node, {FlameKind::kModule, stacks[call.module].label()});
      if (const Frame& frame = stacks[call.frame]; frame.users)
        node = child(node, {FlameKind::kLine, frame.function, frame.file, frame.line, frame.package});
      known[static_cast<size_t>(unvisited.back())] = node;
    }
    return node != CostTree::kRoot ? node : child(node, {FlameKind::kNoLine, "(no line of yours)"});
  }

  const Profile& profile_;
  CostTree tree_;
  std::vector<FlameLabel> labels_ = {{}};  // by node
  std::map<std::pair<uint32_t, FlameLabel>, uint32_t> children_;
  KnownNodes operator_nodes_;
  KnownNodes sample_nodes_;
  std::map<uint32_t, std::map<NameIndex, Cost>> kernels_;  // by node
};

}  // namespace

std::vector<FlameRow> build_flame_graph(const Profile& profile, const std::vector<CallSite>& sites,
                                        const RunPhases& phases, int64_t typical_count) {
  FlameTree tree(profile);
  for (const CallSite& site : sites) tree.add(site);
  // A window has too few samples, so a step's Python is the mean over the whole loop.
  const double scale = phases.loop_steps() > 0
                           ? static_cast<double>(typical_count) / static_cast<double>(phases.loop_steps())
                           : 0;
  for (const SampledProcess& process : profile.samples.processes) {
    for (const SampledThread& thread : process.threads) {
      for (const Sample& sample : thread.samples) {
        const StackRoles& roles = phases.roles();
        if (roles.runs_operator(sample) || (&thread != phases.thread() && roles.is_idle(sample))) continue;
        Cost cost;
        cost.recorded.python = thread.time_within(profile.main().windows, sample);
        if (process.is_main || !process.has_own_steps)
          cost.in_steps.python =
              std::chrono::duration_cast<Nanos>(thread.time_within(phases.loop(), sample) * scale);
        if (cost.recorded.python + cost.in_steps.python > Nanos())
          tree.add(sample.stack, roles.cause_of(sample), cost);
      }
    }
  }
  return tree.rows();
}

}  // namespace torchprof
