#include "shim/python/modules.h"

#include <array>
#include <bit>
#include <map>
#include <set>

#include "collector/base/text.h"
#include "collector/base/word_hash.h"
#include "shim/process/process_recording.h"
#include "shim/process/startup.h"
#include "shim/python/calls.h"
#include "shim/python/epoch.h"
#include "shim/python/lookup.h"

namespace torchprof {

constinit std::atomic<const PyObject*> module_call_code = nullptr;

namespace {

// An address that holds or once held a module. Entries are changed only under the GIL, and never freed.
struct Entry {
  const PyObject* address;
  Entry* next;
  std::atomic<const ModulePath*> path;
  PyObject* weak_ref;  // its callback runs when the module is freed
  Entry* model;        // the root of the tree that `path` is in
  size_t size;         // for a root, the number of modules below it
};

std::array<std::atomic<Entry*>, 1 << 13> entries;
const void* module_type;
std::vector<std::string>* folders;

// All paths, each with the number of live modules that have it.
std::map<ModulePath, int>& all_paths() {
  static auto& all = *new std::map<ModulePath, int>;
  return all;
}

std::atomic<Entry*>& bucket_of(const PyObject* module) {
  return entries[hash_word(0, module) % entries.size()];
}

Entry* entry_of(const PyObject* module) {
  Entry* entry = bucket_of(module).load(std::memory_order_acquire);
  while (entry != nullptr && entry->address != module) entry = entry->next;
  return entry;
}

void set_path(Entry& entry, const ModulePath* path) {
  if (path != nullptr) ++all_paths()[*path];
  if (const ModulePath* before = entry.path.exchange(path)) --all_paths()[*before];
  begin_python_epoch();
}

void on_module_freed(void* address) {
  Entry& entry = *static_cast<Entry*>(address);
  set_path(entry, nullptr);
  // Layers can outlive their model, as when it only wrapped them. They get new paths at their next call.
  if (std::exchange(entry.size, 0) > 0) {
    for (const std::atomic<Entry*>& bucket : entries) {
      for (Entry* other = bucket; other != nullptr; other = other->next) {
        if (other->model == &entry && other->path != nullptr) set_path(*other, nullptr);
      }
    }
  }
  entry.model = nullptr;
  // The weak reference is released when the address is next used, because Python may still be using it now.
}

bool is_module(const PyObject* object) {
  return object != nullptr && python()->PyType_IsSubtype(type_of(object), module_type) != 0;
}

Entry* watch(const Reference& module) {
  Entry* entry = entry_of(module.get());
  if (entry == nullptr) bucket_of(module.get()) = entry = new Entry{module.get(), bucket_of(module.get())};
  if (entry->model != nullptr) return entry;
  Reference weak_ref = call_when_freed<on_module_freed>(module, entry);
  if (!weak_ref) return nullptr;
  python()->Py_DecRef(std::exchange(entry->weak_ref, weak_ref.leak()));
  return entry;
}

template <typename Visit>
void each_child(const Reference& module, Visit visit) {
  const Reference children = module.attribute("_modules").for_iterating();
  PyObject* name = nullptr;
  PyObject* child = nullptr;
  for (ssize_t at = 0; children && python()->PyDict_Next(children.get(), &at, &name, &child) != 0;) {
    if (is_module(child)) visit(Reference::borrowed(name), Reference::borrowed(child));
  }
}

void add_descendants(const Reference& module, std::set<const PyObject*>& found) {
  each_child(module, [&](const Reference& /*name*/, const Reference& child) {
    if (found.insert(child.get()).second) add_descendants(child, found);
  });
}

void name_tree(const Reference& module, const Entry* parent, std::string attribute, size_t model_size);

// A module that appears twice in a model keeps its first path, as in named_modules(). A module that two
// models share belongs to the larger one, so a slice of a model does not take the model's layers.
void name_children(const Reference& module, const Entry& entry, size_t model_size) {
  each_child(module, [&](const Reference& name, const Reference& child) {
    const Entry* known = entry_of(child.get());
    const Entry* owner = known != nullptr && known->path != nullptr ? known->model : nullptr;
    if (owner == nullptr || (owner != entry.model && (owner == known || owner->size < model_size)))
      name_tree(child, &entry, std::string(name.text()), model_size);
  });
}

void name_tree(const Reference& module, const Entry* parent, std::string attribute, size_t model_size) {
  Entry* entry = watch(module);
  if (entry == nullptr) return;
  const ModulePath* above = parent != nullptr ? parent->path.load() : nullptr;
  set_path(*entry,
           &all_paths().try_emplace({above, std::move(attribute), type_name(module.get())}).first->first);
  entry->model = parent != nullptr ? parent->model : entry;
  entry->size = 0;
  if (parent != nullptr) ++entry->model->size;
  name_children(module, *entry, model_size);
}

void name_model(const Reference& model) {
  // More root modules of one type than this are probably a plain list of layers, so stop numbering them.
  constexpr int kMaxOfAType = 64;
  const std::string type = type_name(model.get());
  std::string name = type;
  for (int number = 2; number <= kMaxOfAType && all_paths()[{nullptr, name, type}] > 0; ++number)
    name = type + "#" + std::to_string(number);
  std::set<const PyObject*> descendants;
  add_descendants(model, descendants);
  name_tree(model, nullptr, name, descendants.size());
}

std::string folder_holding(const char* module) {
  return std::string(folder_of(find_python_object(std::string(module) + ".__file__").text()));
}

}  // namespace

void look_for_modules() {
  // Importing torch may run operators, and a thread may have no frame. Retry, but back off exponentially.
  constexpr uint64_t kEagerTries = 64;
  static std::atomic<uint64_t> tries = 0;
  static std::atomic<bool> unreadable = false;
  if (python() == nullptr || unreadable || python()->PyGILState_GetThisThreadState() == nullptr) return;
  if (const uint64_t count = ++tries; count > kEagerTries && !std::has_single_bit(count)) return;
  const GilGuard gil;
  if (!gil || module_call_code != nullptr || python()->PyEval_GetFrame() == nullptr) return;
  Reference type = find_python_object("torch.nn.Module");
  Reference code = type.attribute("_wrapped_call_impl").code_of_function();
  if (!code) return;
  if (!prepare_python_frames() || !watch_code(type_of(code.get()))) {
    if (!unreadable.exchange(true) && startup().settings.stack) add_notice(kUnreadableFrames);
    return;
  }
  folders = new std::vector{folder_holding("torch"), folder_holding("threading")};
  module_type = type.leak();
  module_call_code = code.leak();
}

const std::vector<std::string>& library_folders() { return *folders; }

const ModulePath* path_of(const PyObject* module) {
  const Entry* entry = entry_of(module);
  return entry != nullptr ? entry->path.load(std::memory_order_acquire) : nullptr;
}

void name_running_modules() {
  const GilGuard gil;
  if (!gil) return;
  // Include any method of a module: generate() or training_step() is often the only frame of the root model.
  std::vector<Reference> running;
  for (FrameWalk walk; const std::optional<PythonFrame> frame = walk.next();) {
    if (is_module(frame->first_argument()))
      running.push_back(Reference::borrowed(const_cast<PyObject*>(frame->first_argument())));
  }
  for (size_t i = running.size(); i-- > 0;) {
    if (path_of(running[i].get()) != nullptr) continue;
    const Entry* outer = i + 1 < running.size() ? entry_of(running[i + 1].get()) : nullptr;
    if (outer == nullptr || outer->path == nullptr) {
      name_model(running[i]);
      continue;
    }
    name_children(running[i + 1], *outer, outer->model->size);
    // The module is not an attribute of its caller: it is a temporary, or is kept in a plain list.
    if (path_of(running[i].get()) == nullptr)
      name_tree(running[i], outer, "<" + std::string(type_name(running[i].get())) + ">", outer->model->size);
  }
}

}  // namespace torchprof
