#include "report/model/kernel_names.h"

#include "collector/base/text.h"

namespace torchprof {
namespace {

constexpr std::string_view kAnonymous = "(anonymous namespace)::";
// Name suffixes and names of generic kernels, which only their functor identifies.
constexpr auto kGenericSuffixes = std::to_array<std::string_view>(
    {"elementwise_kernel", "elementwise_kernel_with_index", "elementwise_kernel_manual_unroll",
     "reduce_kernel", "multi_tensor_apply_kernel", "device_kernel"});
constexpr auto kGenericNames = std::to_array<std::string_view>({"Kernel", "Kernel2", "kernel"});
// Words in a generic kernel's template arguments that are not the functor.
constexpr auto kPlainWords = std::to_array<std::string_view>(
    {"bool",  "char",   "short",    "int",     "long", "unsigned", "signed",
     "float", "double", "void",     "const",   "true", "false",    "array",
     "Array", "lambda", "operator", "complex", "Half", "BFloat16", "ReduceOp"});
constexpr auto kWrapperPrefixes = std::to_array<std::string_view>(
    {"gpu_kernel", "gpu_index_kernel", "TensorIterator", "TensorList", "func_wrapper", "BinaryFunctor",
     "AUnaryFunctor", "BUnaryFunctor", "OpaqueType", "enable_sm"});

bool is_word_character(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

bool has_generic_suffix(std::string_view function) {
  return std::ranges::any_of(kGenericSuffixes, [&](auto suffix) { return function.ends_with(suffix); });
}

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
               std::ranges::none_of(kWrapperPrefixes, [&](auto each) { return word.starts_with(each); })) {
      return word;
    }
    at = std::max(end, at + 1);
  }
  return {};
}

// Consumes one length-prefixed part of a mangled name from `text`.
std::optional<std::string_view> take_name_part(std::string_view& text) {
  const size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  const std::optional<size_t> length = parse_number<size_t>(text.substr(0, digits));
  if (!length || *length > text.size() - digits) return std::nullopt;
  const std::string_view part = text.substr(digits, *length);
  text.remove_prefix(digits + *length);
  return part;
}

// Consumes the parts of a mangled nested name from `text`, and returns the last part.
std::string_view take_nested_name(std::string_view& text) {
  std::string_view word;
  while (const std::optional<std::string_view> part = take_name_part(text)) word = *part;
  return word;
}

// Demanglers give up on the longest names, such as those of CUTLASS's convolutions.
std::string shorten_mangled(std::string_view name) {
  std::string_view rest = name.substr(name.starts_with("_ZN") ? 3 : 2);
  std::string function(take_nested_name(rest));
  if (std::ranges::count(kGenericNames, function) == 0) {
    // This parser cannot extract the functor, without which different generic kernels would share a name.
    if (has_generic_suffix(function) || function.empty() || !rest.starts_with('I')) return std::string(name);
    return function;
  }
  if (!rest.starts_with("IN")) return std::string(name);
  rest.remove_prefix(rest.starts_with("INS_") ? 4 : 2);
  const std::string argument(take_nested_name(rest));
  return argument.empty() ? std::string(name) : function + "<" + argument + ">";
}

std::string without_anonymous_namespaces(std::string_view name) {
  std::string text(name);
  for (size_t at = 0; (at = text.find(kAnonymous, at)) != std::string::npos;)
    text.erase(at, kAnonymous.size());
  return text;
}

// Returns where the function's name ends, or 0 if `text` is not a C++ signature.
size_t end_of_function_name(std::string_view text) {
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
  return end < text.size() && (text[end] == '<' || text[end] == '(') ? end : 0;
}

std::string qualify_mangled(std::string_view name) {
  std::string_view rest = name.substr(name.starts_with("_ZN") ? 3 : 2);
  std::string qualified;
  for (;;) {
    if (rest.starts_with('L')) rest.remove_prefix(1);  // marks a static function
    const std::optional<std::string_view> part = take_name_part(rest);
    if (!part) return qualified;
    qualified.append(qualified.empty() ? "" : "::").append(*part);
    if (!name.starts_with("_ZN")) return qualified;
  }
}

}  // namespace

std::string short_kernel_name(std::string_view name) {
  if (name.starts_with("_Z")) return shorten_mangled(name);
  const std::string text = without_anonymous_namespaces(name);
  const size_t end = end_of_function_name(text);
  if (end == 0) return std::string(name);
  size_t begin = end;
  while (begin > 0 && text[begin - 1] != ':' && text[begin - 1] != ' ') --begin;
  const std::string function = text.substr(begin, end - begin);
  const bool generic = std::ranges::count(kGenericNames, function) != 0 || has_generic_suffix(function);
  const std::string_view functor = generic ? find_functor(std::string_view(text).substr(end)) : "";
  return functor.empty() ? function : function + "<" + std::string(functor) + ">";
}

std::string qualified_kernel_name(std::string_view name) {
  if (name.starts_with("_Z")) return qualify_mangled(name);
  std::string text = without_anonymous_namespaces(name);
  const size_t end = end_of_function_name(text);
  if (end == 0) return text;
  const size_t begin = text.rfind(' ', end) + 1;
  return text.substr(begin, end - begin);
}

}  // namespace torchprof
