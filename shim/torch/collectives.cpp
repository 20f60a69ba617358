#include "shim/torch/collectives.h"

#include <algorithm>
#include <string>

#include "shim/os/symbols.h"
#include "shim/process/process_recording.h"
#include "shim/torch/layout.h"

namespace torchprof {
namespace {

// saveNcclMeta returns a std::unordered_map<std::string, std::string>. Our copy of libstdc++ must not touch
// it, because its strings may use the other ABI. These structs mirror libstdc++'s layouts, which are frozen.
struct MapNode {
  MapNode* next;
  // The key and the value follow. In both ABIs, a std::string starts with a pointer to its characters.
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
  bool takes_config;  // if false, the last parameter is a bool or is absent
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
  HiddenResult (*save)(const RecordFunction*, uintptr_t options);
  void (*destroy_string)(void*);
  void (*free)(void*);
};
std::atomic<const Functions*> functions;

// A mangled name does not encode the return type, so validate the result before following its pointers.
bool is_plausible(const StringMap& map) {
  constexpr size_t kMaxEntries = 1024;
  const uint64_t size = map.size_and_policy[0];
  const auto load_factor = field_at<float>(&map.size_and_policy[1], 0);
  return map.buckets != nullptr && size <= map.bucket_count && map.bucket_count <= kMaxEntries &&
         (size == 0) == (map.first == nullptr) && load_factor == 1;
}

// In the C++11 ABI, a std::string is a pointer, a length, and then its characters or its capacity. Old-ABI
// strings are not checked, because every PyTorch release with that ABI is already known.
bool is_plausible_string(const char* string) {
  constexpr size_t kLocalCapacity = 15;
  constexpr size_t kMaxCapacity = 1 << 24;
  const auto length = field_at<size_t>(string, 8);
  if (field_at<const char*>(string, 0) == string + 16) return length <= kLocalCapacity;
  const auto capacity = field_at<size_t>(string, 16);
  return capacity > kLocalCapacity && capacity <= kMaxCapacity && length <= capacity;
}

bool holds_strings(const StringMap& map, const Variant& variant) {
  if (!is_plausible(map)) return false;
  const auto* key = reinterpret_cast<const char*>(map.first) + (map.first != nullptr ? sizeof(MapNode) : 0);
  return key == nullptr || !variant.new_strings ||
         (is_plausible_string(key) && is_plausible_string(key + 32));
}

void disable_metadata() {
  static std::atomic<bool> notice_added = false;
  functions = nullptr;
  if (!notice_added.exchange(true))
    add_notice(
        "Collectives have no sizes or process groups, because this PyTorch does not describe them in a way "
        "that torchprof knows.");
}

}  // namespace

void find_collective_functions() {
  void* torch = loaded_library("libtorch_cpu");
  const auto* variant = std::ranges::find_if(
      kVariants, [&](const Variant& each) { return symbol_in(torch, each.symbol) != nullptr; });
  if (variant == kVariants.end()) return;
  const char* destructor =
      variant->new_strings ? "_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEED1Ev" : "_ZNSsD1Ev";
  // Prefer the global operator delete, because a preloaded allocator may have replaced libstdc++'s.
  void* free = symbol_in(main_program(), "_ZdlPv");
  const Functions found{
      variant, reinterpret_cast<decltype(Functions::save)>(symbol_in(torch, variant->symbol)),
      reinterpret_cast<void (*)(void*)>(symbol_in(torch, destructor)),
      reinterpret_cast<void (*)(void*)>(free != nullptr ? free : symbol_in(torch, "_ZdlPv"))};
  if (found.destroy_string != nullptr && found.free != nullptr) functions = new Functions(found);
}

void describe_collective(const OpenSpan& span, const RecordFunction& function) {
  const Functions* torch = functions;
  if (torch == nullptr) return disable_metadata();
  // SaveNcclMetaConfig: truncate long lists, include the metadata, and turn off every other option.
  static constexpr std::array<bool, 32> kConfig = {true, true};
  std::array<StringMap, 16> result{};  // oversized, in case a later PyTorch release returns a larger type
  StringMap& map = result.front();
  call_into(&map, torch->save, &function,
            torch->variant->takes_config ? reinterpret_cast<uintptr_t>(&kConfig) : 1);
  if (!holds_strings(map, *torch->variant)) return disable_metadata();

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

  if (text.size() > kMaxTextLength) return;
  CollectiveRecord record{head_of<CollectiveRecord>(Tag::kCollective, static_cast<uint32_t>(text.size())),
                          span.slot->begin, span.slot->thread};
  record.head.words = static_cast<uint16_t>(padded(sizeof record + text.size()) / 8);
  span.owner->events().append(record, text);
}

}  // namespace torchprof
