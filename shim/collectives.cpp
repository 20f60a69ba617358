#include "shim/collectives.h"

#include <algorithm>
#include <string>

#include "shim/symbols.h"
#include "shim/torch_layout.h"

namespace torchprof {
namespace {

// saveNcclMeta returns a std::unordered_map<std::string, std::string>, which our own copy of libstdc++ must
// not touch: its strings may have the other ABI. These are libstdc++'s layouts, which are frozen.
struct MapNode {
  MapNode* next;
  // Then the key and the value. Either sort of string starts with a pointer to its characters.
};
struct StringMap {
  void* buckets;
  size_t bucket_count;
  MapNode* first;
  std::array<uint64_t, 3> size_and_policy;
  void* single_bucket;
};

struct Variant {
  const char* symbol;
  bool new_strings;
  bool takes_config;  // else a bool, or nothing
};

#define SAVE_NCCL_META(tag, rest) "_ZN5torch8profiler4impl12saveNcclMeta" tag "ERKN2at14RecordFunctionE" rest
constexpr auto kVariants = std::to_array<Variant>({
    {SAVE_NCCL_META("B5cxx11", "RKNS1_18SaveNcclMetaConfigE"), true, true},
    {SAVE_NCCL_META("B5cxx11", "b"), true, false},
    {SAVE_NCCL_META("B5cxx11", ""), true, false},
    {SAVE_NCCL_META("", "RKNS1_18SaveNcclMetaConfigE"), false, true},
    {SAVE_NCCL_META("", "b"), false, false},
    {SAVE_NCCL_META("", ""), false, false},
});

struct Functions {
  const Variant* variant;
  void (*save)(StringMap* result, const RecordFunction*, uintptr_t options);
  void (*destroy_string)(void*);
  void (*free)(void*);
};
std::atomic<const Functions*> functions;

}  // namespace

void find_collective_functions() {
  void* torch = loaded_library("libtorch_cpu");
  const auto* variant = std::ranges::find_if(
      kVariants, [&](const Variant& each) { return symbol_in(torch, each.symbol) != nullptr; });
  if (variant == kVariants.end()) return;
  const char* destructor =
      variant->new_strings ? "_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEED1Ev" : "_ZNSsD1Ev";
  // A preloaded allocator's operator delete comes before libstdc++'s.
  void* free = symbol_in(main_program(), "_ZdlPv");
  const Functions found{
      variant, reinterpret_cast<decltype(Functions::save)>(symbol_in(torch, variant->symbol)),
      reinterpret_cast<void (*)(void*)>(symbol_in(torch, destructor)),
      reinterpret_cast<void (*)(void*)>(free != nullptr ? free : symbol_in(torch, "_ZdlPv"))};
  if (found.destroy_string != nullptr && found.free != nullptr) functions = new Functions(found);
}

void describe_collective(const OpenSpan& span, const RecordFunction& function) {
  const Functions* torch = functions;
  if (torch == nullptr) return;
  // Truncate long lists; give the metadata; leave the tensors alone. Any later option is off.
  static constexpr std::array<bool, 32> kConfig = {true, true};
  StringMap map{};
  torch->save(&map, &function, torch->variant->takes_config ? reinterpret_cast<uintptr_t>(&kConfig) : 1);

  const size_t string_bytes = torch->variant->new_strings ? 32 : 8;
  std::string text;
  for (MapNode* node = map.first; node != nullptr;) {
    for (const size_t offset : {sizeof(MapNode), sizeof(MapNode) + string_bytes}) {
      text.append(field_at<const char*>(node, offset)).push_back('\0');
      torch->destroy_string(reinterpret_cast<char*>(node) + offset);
    }
    torch->free(std::exchange(node, node->next));
  }
  if (map.buckets != &map.single_bucket) torch->free(map.buckets);

  if (text.size() > kLongestText) return;
  CollectiveRecord record{head_of<CollectiveRecord>(Tag::kCollective, static_cast<uint32_t>(text.size())),
                          span.slot->begin, span.slot->thread};
  record.head.words = static_cast<uint16_t>(padded(sizeof record + text.size()) / 8);
  span.owner->events().append(record, text);
}

}  // namespace torchprof
