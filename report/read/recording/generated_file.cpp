#include "report/read/recording/generated_file.h"

#include "collector/base/text.h"
#include "report/model/lists.h"

namespace torchprof {
namespace {

constexpr size_t kNotFound = std::string_view::npos;
constexpr int kMaxAliases = 10'000;

// Each name has its value in c10::ScalarType.
constexpr auto kScalarTypes = std::to_array<std::pair<std::string_view, int>>({
    {"uint8", 0},
    {"int8", 1},
    {"int16", 2},
    {"int32", 3},
    {"int64", 4},
    {"float16", 5},
    {"float32", 6},
    {"float64", 7},
    {"complex64", 9},
    {"complex128", 10},
    {"bool", 11},
    {"bfloat16", 15},
    {"float8_e5m2", 23},
    {"float8_e4m3fn", 24},
    {"uint16", 27},
    {"uint32", 28},
    {"uint64", 29},
});

struct Expression {
  std::string_view callee;  // the whole text, if it is not a call
  std::vector<std::string_view> arguments;
};

// Splits `f(a, (b, c))` at its outer commas. A tuple is a call with no callee.
Expression parse_expression(std::string_view text) {
  const size_t open = text.find('(');
  Expression expression{trim(text.substr(0, open))};
  int depth = 0;
  for (size_t i = open, start = open + 1; i < text.size(); ++i) {
    if (text[i] == '(' || text[i] == '[') ++depth;
    if (text[i] == ')' || text[i] == ']') --depth;
    if (depth > 1 || (depth == 1 && text[i] != ',')) continue;
    if (const std::string_view argument = trim(text.substr(start, i - start)); !argument.empty())
      expression.arguments.push_back(argument);
    if (depth < 1) break;
    start = i + 1;
  }
  return expression;
}

std::optional<std::vector<int64_t>> numbers_in(std::string_view tuple) {
  std::vector<int64_t> numbers;
  for (const std::string_view item : parse_expression(tuple).arguments) {
    const std::optional<int64_t> number = parse_number<int64_t>(item);
    if (!number) return std::nullopt;
    numbers.push_back(*number);
  }
  return numbers;
}

std::vector<std::string> list_after(std::string_view comment, std::string_view label) {
  const size_t start = comment.find(label);
  if (start == kNotFound) return {};
  comment.remove_prefix(start + label.size());
  std::vector<std::string> items;
  for (const std::string_view item : split(comment.substr(0, comment.find(']')), ',')) {
    if (!trim(item).empty()) items.push_back(valid_utf8(trim(item)));
  }
  return items;
}

class Buffers {
 public:
  // The first statement about a name is its definition. Later ones only copy the buffer, or check it.
  void read(std::string_view line) {
    const std::string_view statement = line.substr(0, line.find_first_of(";#"));
    if (const size_t equals = statement.find(" = "); equals < statement.find('(')) {
      const Expression value = parse_expression(statement.substr(equals + 3));
      const bool is_alias = value.arguments.empty() && value.callee.find('[') == kNotFound;
      if (is_alias || value.callee.find("_strided") != kNotFound || value.callee == "reinterpret_tensor" ||
          value.callee == "alloc_from_pool")
        definitions_.try_emplace(trim(statement.substr(0, equals)), value);
    } else if (statement.starts_with("assert_size_stride(") ||
               statement.starts_with("assert_tensor_metadata(")) {
      const Expression check = parse_expression(statement);
      if (!check.arguments.empty()) checks_.try_emplace(check.arguments.front(), check);
    }
  }

  [[nodiscard]] Input input_for(std::string_view argument) const {
    if (parse_number<double>(argument)) return {Input::Kind::kScalar, {}, std::string(argument)};
    TensorShape tensor;
    bool has_sizes = false;
    Expression value = parse_expression(argument);
    // A view gives the sizes, and the buffer beneath it gives the dtype.
    for (int aliases = 0; aliases < kMaxAliases && tensor.dtype.empty(); ++aliases) {
      std::vector<std::string_view> tuples;
      for (const std::string_view part : value.arguments) {
        if (part.starts_with('(')) tuples.push_back(part);
        for (const auto& [name, type] : kScalarTypes) {
          if (part.ends_with("torch." + std::string(name))) tensor.dtype = dtype_name(type);
        }
      }
      if (tuples.size() >= 2 && !std::exchange(has_sizes, true)) {
        const auto sizes = numbers_in(tuples[0]);
        if (!sizes) return {};
        tensor.sizes = *sizes;
        tensor.strides = numbers_in(tuples[1]).value_or(std::vector<int64_t>());
      }
      if (!value.arguments.empty() && value.callee != "reinterpret_tensor") break;
      if (!value.arguments.empty()) {
        value = parse_expression(value.arguments.front());
      } else if (definitions_.contains(value.callee) || checks_.contains(value.callee)) {
        value = (definitions_.contains(value.callee) ? definitions_ : checks_).at(value.callee);
      } else {
        break;
      }
    }
    return has_sizes ? Input{Input::Kind::kTensor, {tensor}} : Input();
  }

 private:
  std::map<std::string_view, Expression> definitions_;
  std::map<std::string_view, Expression> checks_;
};

}  // namespace

GeneratedFile parse_generated_file(std::string_view source) {
  const auto lines = transformed(split(source, '\n'), trim);
  // The sizes of the graph's inputs are at the end of the file, in the code that benchmarks the graph.
  Buffers buffers;
  for (const std::string_view line : lines) buffers.read(line);
  GeneratedFile file{.is_backward = source.find("tangents_") != kNotFound};
  std::string_view comment;
  for (size_t i = 0; i < lines.size(); ++i) {
    if (lines[i].starts_with('#') && lines[i].find("Source Nodes: [") != kNotFound) comment = lines[i];
    if (lines[i].starts_with('#')) continue;
    const Expression call = parse_expression(lines[i]);
    const bool is_kernel =
        !call.arguments.empty() && (call.callee.ends_with(".run") || call.callee.starts_with("cpp_"));
    const bool is_operator = call.callee.find("extern_kernels.") != kNotFound ||
                             call.callee.find("torch.ops.") != kNotFound || call.callee.starts_with("aten.");
    // The comment above a kernel's definition belongs to no call.
    if (call.callee.starts_with("def ")) comment = {};
    if (!is_kernel && !is_operator) continue;
    GeneratedCall& added = file.calls[static_cast<int>(i) + 1] = {is_kernel,
                                                                  call.callee.starts_with("cpp_"),
                                                                  {},
                                                                  list_after(comment, "Source Nodes: ["),
                                                                  list_after(comment, "Original ATen: [")};
    comment = {};
    for (const std::string_view argument : call.arguments) {
      if (is_kernel && argument.find('=') == kNotFound) added.inputs.push_back(buffers.input_for(argument));
    }
    if (std::ranges::count(added.inputs, Input::Kind::kOther, &Input::kind) != 0) added.inputs.clear();
  }
  return file;
}

}  // namespace torchprof
