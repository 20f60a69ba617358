#include "report/analyse/kernel_names.h"

#include "collector/text.h"

namespace torchprof {
namespace {

constexpr std::string_view kAnonymous = "(anonymous namespace)::";
// Kernels whose own names say little.
constexpr auto kGenericEndings = std::to_array<std::string_view>(
    {"elementwise_kernel", "elementwise_kernel_with_index", "elementwise_kernel_manual_unroll",
     "reduce_kernel", "multi_tensor_apply_kernel", "device_kernel"});
constexpr auto kGenericNames = std::to_array<std::string_view>({"Kernel", "Kernel2", "kernel"});
// Words among their template arguments that are not the functor.
constexpr auto kPlainWords = std::to_array<std::string_view>(
    {"bool",  "char",   "short",    "int",     "long", "unsigned", "signed",
     "float", "double", "void",     "const",   "true", "false",    "array",
     "Array", "lambda", "operator", "complex", "Half", "BFloat16", "ReduceOp"});
constexpr auto kWrapperBeginnings = std::to_array<std::string_view>(
    {"gpu_kernel", "gpu_index_kernel", "TensorIterator", "TensorList", "func_wrapper", "BinaryFunctor",
     "AUnaryFunctor", "BUnaryFunctor", "OpaqueType", "enable_sm"});

bool is_word_character(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

std::string_view find_functor(std::string_view arguments) {
  int depth = 0;
  for (size_t at = 0; at < arguments.size();) {
    size_t end = at;
    while (end < arguments.size() && is_word_character(arguments[end])) ++end;
    const std::string_view word = arguments.substr(at, end - at);
    if (word.empty()) {
      depth += arguments[at] == '<' ? 1 : arguments[at] == '>' ? -1 : 0;
      if (depth == 0) break;
    } else if (std::isdigit(static_cast<unsigned char>(word[0])) == 0 &&
               !arguments.substr(end).starts_with("::") && std::ranges::count(kPlainWords, word) == 0 &&
               std::ranges::none_of(kWrapperBeginnings, [&](auto each) { return word.starts_with(each); })) {
      return word;
    }
    at = std::max(end, at + 1);
  }
  return {};
}

}  // namespace

std::string short_kernel_name(std::string_view name) {
  std::string text(name);
  for (size_t at = 0; (at = text.find(kAnonymous, at)) != std::string::npos;)
    text.erase(at, kAnonymous.size());
  // The function's name is the last word before its template arguments or parameters. A return type may have
  // template arguments too, but a space or a member follows those.
  size_t end = 0;
  for (size_t at = 0, depth = 0, parentheses = 0; at < text.size() && (depth > 0 || text[at] != '('); ++at) {
    if (text[at] == '(') ++parentheses;
    if (text[at] == ')' && parentheses > 0) --parentheses;
    if (parentheses > 0) continue;  // where '>' may be a comparison
    if (text[at] == '<') ++depth;
    if (depth == 0 && is_word_character(text[at])) end = at + 1;
    if (text[at] == '>' && depth > 0) --depth;
  }
  if (end == 0 || end == text.size() || (text[end] != '<' && text[end] != '(')) return std::string(name);
  size_t begin = end;
  while (begin > 0 && text[begin - 1] != ':' && text[begin - 1] != ' ') --begin;
  const std::string function = text.substr(begin, end - begin);
  const bool generic =
      std::ranges::count(kGenericNames, function) != 0 ||
      std::ranges::any_of(kGenericEndings, [&](auto each) { return function.ends_with(each); });
  const std::string_view functor = generic ? find_functor(std::string_view(text).substr(end)) : "";
  return functor.empty() ? function : function + "<" + std::string(functor) + ">";
}

bool is_communication_kernel(std::string_view name) {
  const std::string lower = lower_case(name);
  return std::ranges::any_of(std::array{"nccl", "rccl", "cross_device_reduce"},
                             [&](const char* mark) { return lower.find(mark) != std::string::npos; });
}

}  // namespace torchprof
