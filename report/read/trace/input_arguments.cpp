#include "report/read/trace/input_arguments.h"

#include "collector/base/text.h"

namespace torchprof {
namespace {

constexpr size_t kMaxKnown = 1 << 16;
// Before 2022, a scalar had its own type's name.
constexpr auto kScalarTypes =
    std::to_array<std::string_view>({"Scalar", "Int", "Double", "Bool", "ComplexDouble"});
// Clang's and MSVC's type names, each with GCC's equivalent.
constexpr auto kDtypeAliases =
    std::to_array<std::pair<std::string_view, std::string_view>>({{"long", "long int"},
                                                                  {"long long", "long int"},
                                                                  {"__int64", "long int"},
                                                                  {"short", "short int"},
                                                                  {"unsigned long", "long unsigned int"},
                                                                  {"unsigned short", "short unsigned int"}});

// Splits a list such as "[1,[2,3]]" into its top-level items.
std::vector<std::string_view> items_of(std::string_view list) {
  std::vector<std::string_view> items;
  if (list.size() <= 2 || list.front() != '[') return items;
  int depth = 0;
  for (size_t i = 1, start = 1; i < list.size(); ++i) {
    if (depth == 0 && (list[i] == ',' || i + 1 == list.size())) {
      items.push_back(list.substr(start, i - start));
      start = i + 1;
    }
    if (list[i] == '[') ++depth;
    if (list[i] == ']') --depth;
  }
  return items;
}

std::optional<std::vector<int64_t>> numbers_of(std::string_view list) {
  if (!list.starts_with('[')) return std::nullopt;
  std::vector<int64_t> numbers;
  for (const std::string_view item : items_of(list)) {
    const std::optional<int64_t> number = parse_number<int64_t>(item);
    if (!number) return std::nullopt;
    numbers.push_back(*number);
  }
  return numbers;
}

std::optional<TensorShape> shape_of(std::string_view dims, std::string_view strides, std::string_view dtype,
                                    std::string_view device) {
  std::optional<std::vector<int64_t>> sizes = numbers_of(dims);
  if (!sizes || std::ranges::any_of(*sizes, [](int64_t size) { return size < 0; })) return std::nullopt;
  TensorShape shape{std::move(*sizes), numbers_of(strides).value_or(std::vector<int64_t>()),
                    valid_utf8(dtype), Device::parse(device)};
  if (shape.strides.size() != shape.sizes.size()) shape.strides.clear();
  return shape;
}

// One input's item from each of the event's per-input lists.
struct InputText {
  std::string_view dims, strides, type, value, device, list_types;
};

std::vector<TensorShape> listed_tensors(const InputText& text) {
  const std::vector<std::string_view> dims = items_of(text.dims);
  const auto items_per_tensor = [&](std::string_view list) {
    std::vector<std::string_view> items = items_of(list);
    items.resize(dims.size());
    return items;
  };
  const auto strides = items_per_tensor(text.strides);
  const auto dtypes = items_per_tensor(text.list_types);
  const auto devices = items_per_tensor(text.device);
  std::vector<TensorShape> tensors;
  for (size_t i = 0; i < dims.size(); ++i) {
    std::optional<TensorShape> shape = shape_of(dims[i], strides[i], dtypes[i], devices[i]);
    if (!shape) return {};
    tensors.push_back(std::move(*shape));
  }
  return tensors;
}

Input input_of(InputText text) {
  if (text.type == "TensorList") return {Input::Kind::kTensorList, listed_tensors(text)};
  if (text.type == "ScalarList") return {Input::Kind::kScalarList, {}, valid_utf8(text.value)};
  if (std::ranges::count(kScalarTypes, text.type) != 0)
    return {Input::Kind::kScalar, {}, valid_utf8(text.value)};
  for (const auto& [alias, gcc_name] : kDtypeAliases) {
    if (text.type == alias) text.type = gcc_name;
  }
  std::optional<TensorShape> shape = shape_of(text.dims, text.strides, text.type, text.device);
  // Non-tensor inputs have empty dims, like 0-d tensors, so only the type tells them apart.
  if (!shape || (shape->sizes.empty() && element_size(text.type) == 0 && !text.type.starts_with("c10::")))
    return {};
  return {Input::Kind::kTensor, {std::move(*shape)}};
}

}  // namespace

InputsIndex InputImporter::read(const Fields& args) {
  const Key dims_key = args.has(kInputDims) ? Key(kInputDims) : Key("Input dims");  // the name until 2021
  const Fields::Field* dims = &args.field(dims_key);
  if (dims->type != Fields::Type::kList) return InputsIndex::kNone;
  const std::array lists = {dims,
                            &args.field(kInputStrides),
                            &args.field(kInputTypes),
                            &args.field(kInputValues),
                            &args.field(kInputDevices),
                            &args.field(kInputListTypes)};
  key_.clear();
  for (const Fields::Field* list : lists) key_.append(list->text).push_back('\n');
  if (const auto found = known_.find(key_); found != known_.end()) return found->second;
  std::array<std::vector<std::string_view>, lists.size()> items;
  std::ranges::transform(lists, items.begin(), [](const Fields::Field* list) { return list->items(); });
  const size_t count = items[0].size();
  Inputs inputs;
  inputs.reserve(count);
  for (size_t i = 0; i < count; ++i) {
    // A list of another length cannot be matched with the dims.
    const auto item = [&](size_t list) {
      return items[list].size() == count ? items[list][i] : std::string_view();
    };
    inputs.push_back(input_of({item(0), item(1), item(2), item(3), item(4), item(5)}));
  }
  if (known_.size() == kMaxKnown) known_.clear();
  return known_[key_] = table_.intern(std::move(inputs));
}

}  // namespace torchprof
