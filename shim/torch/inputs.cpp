#include "shim/torch/inputs.h"

#include <set>
#include <span>

#include "shim/torch/layout.h"

namespace torchprof {
namespace {

constexpr size_t kMaxListLength = 30;  // Kineto also omits the contents of lists longer than this
// The tags for SymInt, SymFloat and SymBool come immediately before the tag for Bool.
constexpr uint32_t kSymbolicTags = 3;

TorchLayout layout;
bool (*is_tensor_list)(const Value*);

void add_tensor(const void* tensor, auto& values) {
  const SizePolicy policy = layout.size_policy(tensor);
  if (field_at<uint8_t>(tensor, layout.has_device) == 0 || policy >= SizePolicy::kOwnSizes)
    return values.add(ValueHead{ValueKind::kOther});
  const auto& shape =
      *reinterpret_cast<const SizesAndStrides*>(static_cast<const char*>(tensor) + layout.sizes);
  const size_t count = shape.count;
  const bool is_long = count > shape.sizes.size();
  const int64_t* sizes = is_long ? field_at<const int64_t*>(&shape.sizes, 0) : shape.sizes.data();
  const int64_t* strides = is_long ? sizes + count : shape.strides.data();
  const bool strided = policy == SizePolicy::kStored;
  values.add(ValueHead{strided ? ValueKind::kTensor : ValueKind::kTensorWithoutStrides,
                       field_at<uint8_t>(tensor, layout.dtype), field_at<int8_t>(tensor, layout.device),
                       field_at<int8_t>(tensor, layout.device + 1), static_cast<uint32_t>(count)});
  for (size_t i = 0; i < count; ++i) values.add(sizes[i]);
  for (size_t i = 0; strided && i < count; ++i) values.add(strides[i]);
}

// Newer versions have a tag for unsigned integers before the symbolic tags. Like Kineto, we skip that tag.
bool is_scalar(const Value& value) {
  return (value.tag >= kRealTag && value.tag <= kIntegerTag) ||
         (value.tag >= layout.boolean_tag - kSymbolicTags && value.tag <= layout.boolean_tag);
}

void add_scalar(const Value& value, auto& values) {
  if (value.tag == kIntegerTag || value.tag == kRealTag) {
    values.add(ValueHead{.kind = value.tag == kRealTag ? ValueKind::kReal : ValueKind::kInteger, .count = 1});
    values.add(value.word);
  } else if (value.tag == layout.boolean_tag) {
    values.add(ValueHead{.kind = ValueKind::kBoolean, .count = 1});
    values.add(value.word & 1);
  } else if (value.tag == kComplexTag) {
    values.add(ValueHead{.kind = ValueKind::kComplex, .count = 2});
    for (const size_t part : {0, 8}) values.add(field_at<int64_t>(value.object, layout.complex_value + part));
  } else {
    values.add(ValueHead{ValueKind::kInteger});  // a symbolic value, which is unknown
  }
}

void add_list(const Value& list, auto& values) {
  const std::span items(field_at<const Value*>(list.object, layout.list_items),
                        field_at<const Value*>(list.object, layout.list_items + 8));
  const auto count = static_cast<uint32_t>(items.size() <= kMaxListLength ? items.size() : 0);
  const bool has_scalars = !items.empty() && is_scalar(items.front());
  if (!has_scalars && is_tensor_list(&list)) {
    values.add(ValueHead{.kind = ValueKind::kTensorList, .count = count});
    for (const Value& item : items.first(count))
      item.tag == kTensorTag ? add_tensor(item.object, values) : values.add(ValueHead{ValueKind::kOther});
  } else if (items.empty() || (has_scalars && count != 0)) {
    values.add(ValueHead{.kind = ValueKind::kScalarList, .count = count});
    for (const Value& item : items) add_scalar(item, values);
  } else {
    values.add(ValueHead{ValueKind::kOther});
  }
}

void add_inputs(const RecordFunction& function, auto& values) {
  for (const Value& value : std::span(field_at<const Value*>(&function, layout.inputs),
                                      field_at<size_t>(&function, layout.inputs + 8))) {
    if (value.tag == kTensorTag) {
      add_tensor(value.object, values);
    } else if (is_scalar(value)) {
      add_scalar(value, values);
    } else if (value.tag == layout.list_tag) {
      add_list(value, values);
    } else {
      values.add(ValueHead{ValueKind::kOther});
    }
  }
}

[[gnu::noinline]] InputsId store_inputs(const RecordFunction& function, ThreadBuffer& buffer) {
  add_inputs(function, buffer.inputs());
  return buffer.inputs().store(buffer.events());
}

}  // namespace

bool prepare_inputs(const LibTorch& torch) {
  const std::optional<TorchLayout> found = match_layout_of_values(torch);
  if (found) layout = *found;
  is_tensor_list = torch.is_tensor_list;
  return found.has_value();
}

[[gnu::hot, gnu::flatten]] InputsId record_inputs(const RecordFunction& function, ThreadBuffer& buffer) {
  InputsHash values;
  add_inputs(function, values);
  const InputsId id{values.hash};
  const bool is_known = id == InputsId::kNone || buffer.inputs().has_stored(id, buffer.events());
  return is_known ? id : store_inputs(function, buffer);
}

TensorTotal total_tensors(const RecordFunction& function) {
  struct {
    TensorTotal total;
    uint32_t sizes_left = 0;
    uint64_t elements = 0;

    void add(const ValueHead& head) {
      if (head.kind != ValueKind::kTensor && head.kind != ValueKind::kTensorWithoutStrides) return;
      total.dtype = head.dtype;
      sizes_left = head.count;
      elements = 1;
      total.elements += sizes_left == 0 ? 1 : 0;
    }
    void add(int64_t word) {
      if (sizes_left == 0) return;
      elements *= static_cast<uint64_t>(word);
      if (--sizes_left == 0) total.elements += elements;
    }
  } values;
  add_inputs(function, values);
  return values.total;
}

InputsId record_inputs_for_good(const RecordFunction& function, Journal& journal) {
  struct Words : InputsHash {
    std::vector<int64_t> words;

    void add(const ValueHead& head) { add(std::bit_cast<int64_t>(head)); }
    void add(int64_t word) {
      InputsHash::add(word);
      words.push_back(word);
    }
  } values;
  add_inputs(function, values);
  if (values.words.empty() || values.words.size() > InputValues::kMaxWords) return InputsId::kNone;
  const InputsId id{values.hash};
  static std::mutex mutex;
  static auto& stored = *new std::set<InputsId>;
  const std::lock_guard lock(mutex);
  if (!stored.contains(id) && journal.append(InputsRecord{head_of<InputsRecord>(Tag::kInputs), id},
                                             std::as_bytes(std::span(values.words))) == nullptr)
    return InputsId::kNone;
  stored.insert(id);
  return id;
}

}  // namespace torchprof
