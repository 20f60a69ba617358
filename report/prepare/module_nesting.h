// Module nesting rules shared by the recording and trace readers. A module's path repeats its parent's path,
// so both the depth and the path length are limited.
#pragma once

#include "report/io/readable.h"
#include "report/model/stacks.h"

namespace torchprof {

constexpr size_t kMaxModuleDepth = 200;

inline std::string notice_of_deep_modules() {
  return "Modules nested more than " + std::to_string(kMaxModuleDepth) +
         " deep count as part of the one at that depth.";
}

// `name` is the module's attribute in its parent, or the model's name if there is no parent.
inline ModuleIndex add_module(Stacks& stacks, ModuleIndex parent, const std::string& name,
                              const std::string& type) {
  if (parent == ModuleIndex::kNone) return stacks.intern(Module{parent, name, "", type});
  const Module& outer = stacks[parent];
  const std::string path = outer.parent == ModuleIndex::kNone ? name : short_name(outer.path + "." + name);
  return stacks.intern(Module{parent, outer.model, path, type});
}

}  // namespace torchprof
