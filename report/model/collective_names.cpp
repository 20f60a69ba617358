#include "report/model/collective_names.h"

#include <array>

#include "collector/base/text.h"
#include "report/model/kernel_names.h"

namespace torchprof {
namespace {

// The phrases in these tables are in lower case and have no underscores, so that "allreduce" stands for
// all_reduce, AllReduce and allreduce.
struct CollectivePhrase {
  std::string_view phrase;  // in the function's own name
  std::string_view collective;
  std::string_view scope = {};  // a phrase that must also be in the function's name or namespaces
};

// Most libraries name a kernel or an operator after its collective: multimem_all_reduce_kernel (PyTorch),
// all_reduce_one_shot_push_kernel (SGLang), allreduce_fusion_kernel_oneshot_lamport and moeAllToAllKernel
// (FlashInfer, TensorRT-LLM), allreduce_prototype_twoshot (vLLM), alltoall_on_stream_kernel (NVSHMEM).
constexpr auto kUsualCollectives = std::to_array<CollectivePhrase>({
    {"allreduce", "all_reduce"},
    {"reducescatter", "reduce_scatter"},
    {"allgather", "all_gather"},
    {"allgatherv", "all_gather"},
    {"alltoall", "all_to_all"},
    {"alltoallv", "all_to_all"},
});

// The first row that matches decides.
constexpr auto kLibraryKernels = std::to_array<CollectivePhrase>({
    // PyTorch's symmetric memory
    {"barrier", "barrier", "symmetricmemory"},
    {"putsignal", "put_signal"},
    {"waitsignal", "wait_signal", "symmetricmemory"},
    {"exchangesplitandoffset", "exchange_splits"},
    // NVSHMEM
    {"barrieronstreamkernel", "barrier"},
    {"synconstreamkernel", "barrier"},
    {"rdxnonstreamkernel", "all_reduce"},
    {"fcollectonstreamkernel", "all_gather"},
    {"broadcastonstreamkernel", "broadcast"},
    {"proxyrma", "put_or_get", "nvshmemi"},
    {"waituntil", "wait_signal", "nvshmemi"},
    {"signal", "put_signal", "nvshmemi"},
    // vLLM, and the copies of its all-reduce in SGLang and FlashInfer
    {"crossdevicereduce", "all_reduce"},
    // TensorRT-LLM and FlashInfer
    {"moea2adispatch", "dispatch"},
    {"moea2acombine", "combine"},
    {"userbuffersfp16sum", ""},
    {"rmsnormlamport", ""},  // waits for the results of a two-shot all-reduce
    // DeepEP. Its forks keep the inner namespaces and rename the outer one.
    {"notifydispatch", "notify"},
    {"cachednotify", "notify"},
    {"cleanlowlatencybuffer", "barrier"},
    {"dispatch", "dispatch", "deepep"},
    {"dispatch", "dispatch", "internode"},
    {"dispatch", "dispatch", "intranode"},
    {"combine", "combine", "deepep"},
    {"combine", "combine", "internode"},
    {"combine", "combine", "intranode"},
    {"barrier", "barrier", "deepep"},
    {"barrier", "barrier", "intranode"},
});

constexpr auto kNcclWords =
    std::to_array<std::string_view>({"nccl", "Nccl", "NCCL", "rccl", "RCCL", "msccl"});

// Inductor names a kernel after the graph nodes that it came from, which may include a nearby collective.
constexpr auto kInductorPrefixes = std::to_array<std::string_view>(
    {"triton_poi_", "triton_red_", "triton_per_", "triton_tem_", "triton_for_", "triton_spl_"});

// A kernel with one of these phrases is not communication, even if its name has a collective: it is a fused
// product, prepares or unpacks a collective's data, or reduces among the threads of one device.
constexpr auto kComputePhrases = std::to_array<std::string_view>(
    {"gemm", "matmul", "mm", "bmm", "copyin", "copyout", "prepare", "preprocess", "postprocess", "init",
     "initialize", "layout", "epilogue", "blockallreduce", "warpallreduce"});

// These phrases mark local work only in a kernel whose name has no collective.
constexpr auto kLocalPhrases = std::to_array<std::string_view>(
    {"at",   "cub",     "cutlass",   "nvjet", "cublas",   "elementwise", "copy",       "memcpy", "memset",
     "fill", "cast",    "convert",   "quant", "quantize", "dequant",     "dequantize", "pack",   "unpack",
     "pad",  "permute", "transpose", "norm",  "rmsnorm",  "layernorm",   "checkfornan"});

// The only other words that a collective's operator may have in its name. A word precedes its own prefixes.
constexpr auto kOperatorWords = std::to_array<std::string_view>(
    {"inplace", "outplace", "out",     "into",    "tensor",   "base",     "single",  "coalesced",
     "custom",  "quick",    "oneshot", "twoshot", "multimem", "nvshmem",  "mscclpp", "unreg",
     "reg",     "vdev",     "v",       "2d",      "offset",   "backward", "function"});

bool is_small_letter(char c) { return c >= 'a' && c <= 'z'; }
bool is_capital(char c) { return c >= 'A' && c <= 'Z'; }

bool starts_word(std::string_view name, size_t at) {
  if (at == 0) return true;
  if (is_capital(name[at - 1]))
    return is_capital(name[at]) && at + 1 < name.size() && is_small_letter(name[at + 1]);
  return is_capital(name[at]) || !is_small_letter(name[at - 1]);
}

bool ends_word(std::string_view name, size_t at) {
  return at == name.size() || (is_capital(name[at]) ? starts_word(name, at) : !is_small_letter(name[at]));
}

// Whether whole words of `name` spell `phrase`. "small_reduce" does not have "allreduce".
bool has_phrase(std::string_view name, std::string_view phrase) {
  for (size_t start = 0; start < name.size(); ++start) {
    if (name[start] == '_' || !starts_word(name, start)) continue;
    size_t at = start;
    size_t matched = 0;
    for (; at < name.size() && matched < phrase.size(); ++at) {
      if (name[at] == '_') continue;
      if ((is_capital(name[at]) ? name[at] - 'A' + 'a' : name[at]) != phrase[matched]) break;
      ++matched;
    }
    if (matched == phrase.size() && ends_word(name, at)) return true;
  }
  return false;
}

bool has_any_phrase(std::string_view name, const auto& phrases) {
  return std::ranges::any_of(phrases, [&](std::string_view phrase) { return has_phrase(name, phrase); });
}

std::string_view without_namespaces(std::string_view name) { return name.substr(name.rfind(':') + 1); }

bool is_compute_function(std::string_view function) {
  return std::ranges::any_of(kInductorPrefixes, [&](auto prefix) { return function.starts_with(prefix); }) ||
         has_any_phrase(function, kComputePhrases);
}

CollectiveName find_collective(std::string_view qualified, const auto& table) {
  for (const CollectivePhrase& row : table) {
    if (has_phrase(without_namespaces(qualified), row.phrase) &&
        (row.scope.empty() || has_phrase(qualified, row.scope)))
      return row.collective;
  }
  return std::nullopt;
}

bool has_only_operator_words(std::string_view text) {
  while (!text.empty()) {
    const auto word = std::ranges::find_if(kOperatorWords, [&](auto each) { return text.starts_with(each); });
    if (word == kOperatorWords.end()) return false;
    text.remove_prefix(word->size());
  }
  return true;
}

}  // namespace

CollectiveName collective_of_kernel(std::string_view name) {
  const std::string qualified = qualified_kernel_name(name);
  if (contains_any(qualified, kNcclWords)) return "";
  if (is_compute_function(without_namespaces(qualified))) return std::nullopt;
  if (const CollectiveName usual = find_collective(qualified, kUsualCollectives)) return usual;
  if (const CollectiveName known = find_collective(qualified, kLibraryKernels)) return known;
  // A kernel that is given a communicator uses NCCL's device API.
  return name.find("ncclDevComm") != std::string_view::npos ? CollectiveName("") : std::nullopt;
}

CollectiveName collective_of_operator(std::string_view name) {
  std::string text = lower_case(without_namespaces(name));
  std::erase(text, '_');
  for (const CollectivePhrase& row : kUsualCollectives) {
    const size_t at = text.find(row.phrase);
    if (at != std::string::npos && has_only_operator_words(text.substr(0, at)) &&
        has_only_operator_words(text.substr(at + row.phrase.size())))
      return row.collective;
  }
  return std::nullopt;
}

bool is_local_kernel(std::string_view name) {
  const std::string qualified = qualified_kernel_name(name);
  return is_compute_function(without_namespaces(qualified)) || has_any_phrase(qualified, kLocalPhrases);
}

bool is_communication_span(std::string_view name) {
  return name.starts_with(kGloo) || name.starts_with(kNccl) ||
         contains_any(name, std::array{"c10d", "record_param_comms"});
}

}  // namespace torchprof
