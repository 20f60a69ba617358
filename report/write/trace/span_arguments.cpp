#include "report/write/trace/span_arguments.h"

#include <fmt/format.h>

#include <functional>

#include "report/io/json.h"
#include "report/model/kineto_names.h"

namespace torchprof {
namespace {

// Returns a JSON array of `member` for each input: one value for a tensor, a list of values for a tensor
// list, and an empty value for any other input. With `only_lists`, single tensors get an empty value too.
template <typename Member>
std::string tensor_field(const Inputs& inputs, Member member, bool only_lists = false) {
  using Value = std::decay_t<std::invoke_result_t<Member, const TensorShape&>>;
  std::vector<std::string> items;
  for (const Input& input : inputs) {
    Json json;
    if (input.kind == Input::Kind::kTensorList) {
      json.value(transformed(input.tensors, member));
    } else {
      json.value(input.tensors.empty() || only_lists ? Value() : std::invoke(member, input.tensors.front()));
    }
    items.push_back(json.text());
  }
  return fmt::format("[{}]", fmt::join(items, ","));
}

std::string_view type_of(const Input& input) {
  switch (input.kind) {
    case Input::Kind::kTensor:
      return input.tensors.empty() ? std::string_view() : input.tensors.front().dtype;
    case Input::Kind::kTensorList:
      return "TensorList";
    case Input::Kind::kScalar:
      return "Scalar";
    case Input::Kind::kScalarList:
      return "ScalarList";
    default:
      return "";
  }
}

std::string format_inputs(const Inputs& inputs) {
  std::vector<std::string> types;
  std::vector<std::string> values;
  bool has_devices = false;
  bool has_list_types = false;
  for (const Input& input : inputs) {
    types.push_back(json_string(type_of(input)));
    values.push_back(json_string(input.value));
    for (const TensorShape& tensor : input.tensors) {
      has_devices |= tensor.device.is_known();
      has_list_types |= input.kind == Input::Kind::kTensorList && !tensor.dtype.empty();
    }
  }
  std::string text = fmt::format(R"("{}":{},"{}":{},"{}":[{}],"{}":[{}])", kInputDims,
                                 tensor_field(inputs, &TensorShape::sizes), kInputStrides,
                                 tensor_field(inputs, &TensorShape::strides), kInputTypes,
                                 fmt::join(types, ","), kInputValues, fmt::join(values, ","));
  if (has_devices)
    text += fmt::format(R"(,"{}":{})", kInputDevices,
                        tensor_field(inputs, [](const TensorShape& tensor) { return tensor.device.name(); }));
  if (has_list_types)
    text += fmt::format(R"(,"{}":{})", kInputListTypes, tensor_field(inputs, &TensorShape::dtype, true));
  return text;
}

std::string format_line(const Frame& frame) {
  const std::string line = frame.line > 0 ? fmt::format(":{}", frame.line) : "";
  return fmt::format(R"("{}":{})", frame.at_definition ? "Source function" : "Source line",
                     json_string(fmt::format("{}{} in {}", frame.file, line, frame.function)));
}

template <typename Index, typename Format>
const std::string& cached(std::vector<std::string>& texts, Index index, Format format) {
  const auto position = static_cast<size_t>(index);
  if (position >= texts.size()) texts.resize(position + 1);
  if (texts[position].empty()) texts[position] = format();
  return texts[position];
}

}  // namespace

SpanArguments::SpanArguments(TraceEvents& events, const Profile& profile)
    : events_(events), profile_(profile) {
  size_t max_id = std::max(profile.stacks.size(), profile.stacks.module_count());
  for (uint32_t i = 0; i < profile.stacks.size(); ++i)
    max_id = std::max(max_id, static_cast<size_t>(profile.stacks[StackIndex{i}].frame));
  id_offset_ = events.reserve_row_ids(static_cast<int64_t>(max_id));
}

void SpanArguments::add_inputs(InputsIndex inputs) {
  if (inputs != InputsIndex::kNone)
    events_.members(cached(inputs_, inputs, [&] { return format_inputs(profile_.inputs[inputs]); }));
}

void SpanArguments::add_origin(const Origin& origin) {
  const Stacks& stacks = profile_.stacks;
  if (const FrameIndex frame = stacks.users_frame(origin.stack); frame != FrameIndex::kNone)
    events_.members(cached(lines_, frame, [&] { return format_line(stacks[frame]); }));
  if (origin.module != ModuleIndex::kNone) {
    events_.argument("Module", cached(modules_, origin.module,
                                      [&] { return json_string(stacks[origin.module].full_path()); }));
  }
}

void SpanArguments::add_stack(StackIndex stack) {
  if (stack != StackIndex::kNone) events_.argument(kStackId, id_of(stack));
}

void SpanArguments::add_tables(int64_t pid) {
  const Stacks& stacks = profile_.stacks;
  const auto add_row = [&](std::string_view table, int64_t id, const std::string& members) {
    events_.add_row(table, fmt::format(R"({{"pid":{},"id":{},{}}})", pid, id, members));
  };
  for (uint32_t i = 1; i < stacks.module_count(); ++i) {
    const Module& module = stacks[ModuleIndex{i}];
    add_row(kModuleTable, id_of(ModuleIndex{i}),
            fmt::format(R"("parent":{},"model":{},"path":{},"type":{})", id_of(module.parent),
                        json_string(module.model), json_string(module.path), json_string(module.type)));
  }
  std::set<FrameIndex> written = {FrameIndex::kNone};
  for (uint32_t i = 1; i < stacks.size(); ++i) {
    const Call& call = stacks[StackIndex{i}];
    if (const Frame& frame = stacks[call.frame]; written.insert(call.frame).second) {
      add_row(kFrameTable, id_of(call.frame),
              fmt::format(R"("file":{},"function":{},"line":{},"at_definition":{},"users":{})",
                          json_string(frame.file), json_string(frame.function), frame.line,
                          frame.at_definition, frame.users));
    }
    add_row(kStackTable, id_of(StackIndex{i}),
            fmt::format(R"("caller":{},"frame":{},"module":{})", id_of(call.caller), id_of(call.frame),
                        id_of(call.module)));
  }
}

}  // namespace torchprof
