#include "collector/sampling/stack_tree.h"

#include "collector/base/text.h"
#include "collector/base/word_hash.h"

namespace torchprof {
namespace {

constexpr size_t kMaxFunctions = 50'000;
constexpr size_t kMaxNodes = 250'000;

// An id is the record's offset in the file, or 0 for no record.
template <typename Id>
Id id_of(const RecordHead* record, const FileHeader& file) {
  return Id{record == nullptr ? 0
                              : static_cast<uint32_t>(record - reinterpret_cast<const RecordHead*>(&file))};
}

}  // namespace

std::optional<FunctionId> StackTree::function(const std::string& file, const std::string& name) {
  const uint64_t hash = hash_text(name, hash_text(file));
  if (const auto known = function_ids_.find(hash); known != function_ids_.end()) return known->second;
  if (functions_.size() == kMaxFunctions) return std::nullopt;
  functions_.push_back({texts_.try_emplace(file).first, texts_.try_emplace(name).first});
  return function_ids_[hash] = FunctionId{static_cast<uint32_t>(functions_.size() - 1)};
}

std::optional<StackNode> StackTree::call(StackNode caller, FunctionId function, int line) {
  const uint64_t hash = hash_word(hash_word(0, static_cast<uint64_t>(caller)),
                                  static_cast<uint64_t>(function) << 32 | static_cast<uint32_t>(line));
  if (const auto known = node_ids_.find(hash); known != node_ids_.end()) return known->second;
  if (nodes_.size() == kMaxNodes) return std::nullopt;
  nodes_.push_back({caller, function, line});
  return node_ids_[hash] = StackNode{static_cast<uint32_t>(nodes_.size() - 1)};
}

StackId StackTree::write(StackNode stack, Journal& journal, const FileHeader& file) {
  const auto node_of = [&](StackNode id) -> Node& { return nodes_[static_cast<size_t>(id)]; };
  const auto name_of = [&](Texts::iterator text) {
    if (text->second == NameId::kNone)
      text->second = id_of<NameId>(journal.append_text(Tag::kName, text->first), file);
    return text->second;
  };
  std::vector<StackNode> missing;
  for (StackNode id = stack; id != StackNode::kRoot && node_of(id).written == StackId::kNone;
       id = node_of(id).caller)
    missing.push_back(id);
  for (; !missing.empty(); missing.pop_back()) {
    Node& node = node_of(missing.back());
    const Function& function = functions_[static_cast<size_t>(node.function)];
    const FrameRecord record{head_of<FrameRecord>(Tag::kFrame, static_cast<uint32_t>(node.line)),
                             node_of(node.caller).written, name_of(function.file), name_of(function.name)};
    if (record.file != NameId::kNone && record.function != NameId::kNone)
      node.written = id_of<StackId>(journal.append(record), file);
    if (node.written == StackId::kNone) break;
  }
  return node_of(stack).written;
}

}  // namespace torchprof
