// Maps each nn.Module to its path in its model. Modules are not hooked: a call appears as a frame of
// Module.__call__, and a model is traversed once, when one of its modules is first seen in such a frame.
#pragma once

#include <atomic>
#include <vector>

#include "shim/python/frames.h"

namespace torchprof {

constexpr std::string_view kUnreadableFrames =
    "There are no source lines or modules, because this Python is not supported. torchprof can read the "
    "frames of CPython 3.10 to 3.14 with the GIL.";

// Never freed, and shared by all the modules that have ever had this path.
struct ModulePath {
  const ModulePath* parent;
  std::string attribute;  // the attribute name in the parent; for a root module, the model's name
  std::string type;

  auto operator<=>(const ModulePath&) const = default;
};

// The code object of Module.__call__. Null until torch.nn is imported and frames are known to be readable.
extern constinit std::atomic<const PyObject*> module_call_code;
// Tries to set module_call_code. May take the GIL, so hold no lock that a Python thread could wait for.
void look_for_modules();
// The folders of PyTorch and of the standard library. Valid once module_call_code is set.
const std::vector<std::string>& library_folders();

// Takes no lock. Returns null for a module that has no path yet.
const ModulePath* path_of(const PyObject* module);
// Assigns paths to the modules that the calling thread is running inside. Takes the GIL.
void name_running_modules();

}  // namespace torchprof
