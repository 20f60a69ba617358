#include "collector/base/text.h"
#include "report/analyse/code/cost_tree.h"

namespace torchprof {
namespace {

constexpr size_t kMaxNodes = 1500;

struct FlameLabel {
  FlameKind kind{};
  std::string_view name;
  std::string_view file;
  int line = 0;

  auto operator<=>(const FlameLabel&) const = default;
};

class FlameTree {
 public:
  explicit FlameTree(const Profile& profile) : profile_(profile), stack_nodes_(profile.stacks.size()) {
    stack_nodes_.front() = CostTree::kRoot;
  }

  void add(const CallSite& site) {
    uint32_t caller = node_of(site.stack);
    if (caller == CostTree::kRoot) caller = child(caller, {FlameKind::kNoLine, "(no line of yours)"});
    const FlameKind kind = site.backward ? FlameKind::kBackward : FlameKind::kOperator;
    tree_.charge(child(caller, {kind, operator_name(profile_.names, site)}), site.cost);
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
                        label.line, entry.total});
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

  uint32_t node_of(StackIndex stack) {
    const Stacks& stacks = profile_.stacks;
    std::vector<StackIndex> unvisited;
    for (; !stack_nodes_[static_cast<size_t>(stack)]; stack = stacks[stack].caller)
      unvisited.push_back(stack);
    uint32_t node = stack_nodes_[static_cast<size_t>(stack)].value_or(CostTree::kRoot);
    for (; !unvisited.empty(); unvisited.pop_back()) {
      const Call& call = stacks[unvisited.back()];
      if (call.module != ModuleIndex::kNone)
        node = child(node, {FlameKind::kModule, stacks[call.module].label()});
      if (const Frame& frame = stacks[call.frame]; frame.users)
        node = child(node, {FlameKind::kLine, frame.function, frame.file, frame.line});
      stack_nodes_[static_cast<size_t>(unvisited.back())] = node;
    }
    return node;
  }

  const Profile& profile_;
  CostTree tree_;
  std::vector<FlameLabel> labels_ = {{}};  // by node
  std::map<std::pair<uint32_t, FlameLabel>, uint32_t> children_;
  std::vector<std::optional<uint32_t>> stack_nodes_;
};

}  // namespace

std::vector<FlameRow> build_flame_graph(const Profile& profile, const std::vector<CallSite>& sites) {
  FlameTree tree(profile);
  for (const CallSite& site : sites) tree.add(site);
  return tree.rows();
}

}  // namespace torchprof
