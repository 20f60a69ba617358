// Knows each nn.Module by its place in its model. Modules are not hooked: a call shows as a frame of
// Module.__call__, and a model is looked through once, when one of its modules is first seen in such a frame.
#pragma once

#include <atomic>
#include <vector>

#include "shim/python/frames.h"

namespace torchprof {

constexpr std::string_view kUnreadableFrames =
    "There are no lines or modules: torchprof reads the frames of CPython 3.10 to 3.14 with the GIL, and "
    "this is another Python.";

// Never freed, and shared by all the modules that have had that place.
struct ModulePlace {
  const ModulePlace* parent;
  std::string attribute;  // or, with no parent, the model's name
  std::string type;

  auto operator<=>(const ModulePlace&) const = default;
};

// Of Module.__call__. Null until frames are known to be readable, and Module exists.
extern constinit std::atomic<const PyObject*> module_call_code;
// Tries to set that. It may take the GIL, so call it holding no lock that a Python thread could wait for.
void look_for_modules();
// PyTorch's and the standard library's, once `module_call_code` is set.
const std::vector<std::string>& library_folders();

// Takes no lock. Null for a module that has not been placed.
const ModulePlace* place_of(const PyObject* module);
// Places the modules that the calling thread is inside. It takes the GIL.
void place_running_modules();

}  // namespace torchprof
