#include "shim/python/lookup.h"

#include <string>
#include <vector>

#include "collector/base/text.h"
#include "shim/python/layout.h"

namespace torchprof {
namespace {

// The maximum number of properties and wrapper objects to follow when resolving one attribute.
constexpr int kMaxIndirections = 4;

Reference member(const Reference& owner, const std::string& name, int indirections = kMaxIndirections);

// Returns the attributes and globals that a function's code mentions, in order, except for dunder names.
std::vector<std::string> names_used_by(const Reference& function) {
  std::vector<std::string> names;
  const Reference tuple = function.code_of_function().attribute("co_names");
  for (ssize_t i = 0; tuple; ++i) {
    const Reference name = Reference::borrowed(python()->PyTuple_GetItem(tuple.get(), i));
    if (!name) break;
    if (!name.text().ends_with("__")) names.emplace_back(name.text());
  }
  return names;
}

// We must not run a property's getter, so assume that it has the form `return self.strategy.model`.
Reference through_property(const Reference& owner, const Reference& property, int indirections) {
  const std::vector<std::string> names = names_used_by(property.attribute("fget"));
  Reference object = names.empty() ? Reference() : owner;
  for (const std::string& name : names) object = member(object, name, indirections);
  return object;
}

// Emulates __getattr__, which we must not run. nn.Module's returns submodules. A wrapper's, as for the result
// of torch.compile, delegates to the wrapped object, which is one of the attributes that its code mentions.
Reference through_getattr(const Reference& owner, const std::string& name, int indirections) {
  const Reference submodules = owner.attribute("_modules");
  if (Reference submodule = submodules.item(name.c_str())) return submodule;
  for (const std::string& used : names_used_by(owner.attribute("__getattr__").attribute("__func__"))) {
    Reference wrapped = owner.attribute(used.c_str());
    if (!wrapped) wrapped = submodules.item(used.c_str());
    if (Reference found = wrapped.item(name.c_str())) return found;
    if (Reference found = member(wrapped, name, indirections)) return found;
  }
  return Reference();
}

Reference member(const Reference& owner, const std::string& name, int indirections) {
  Reference found = owner.attribute(name.c_str());
  if (!owner || indirections == 0 || owner.is_a(python()->PyType_Type)) return found;
  if (found.is_a(python()->PyProperty_Type)) return through_property(owner, found, indirections - 1);
  return found ? found : through_getattr(owner, name, indirections - 1);
}

Reference module_named(const std::string& name) {
  const Reference modules = Reference::borrowed(python()->PyImport_GetModuleDict());
  const Reference main = modules.item("__main__");
  const bool is_main = base_name(main.attribute("__file__").text()) == name + ".py" ||
                       main.attribute("__spec__").attribute("name").text() == name;
  return is_main ? main : modules.item(name.c_str());
}

}  // namespace

Reference find_python_object(std::string_view dotted_name) {
  // Try the longest module prefix first, because a package may shadow a submodule with a same-named function.
  for (size_t dot = dotted_name.rfind('.'); dot != std::string_view::npos && dot > 0;
       dot = dotted_name.rfind('.', dot - 1)) {
    Reference object = module_named(std::string(dotted_name.substr(0, dot)));
    for (const std::string_view part : split(dotted_name.substr(dot + 1), '.'))
      object = member(object, std::string(part));
    if (!object) continue;
    const Reference under_method =
        object.is_a(python()->PyFunction_Type) ? Reference() : object.attribute("__func__");
    return under_method ? under_method : object;
  }
  return Reference();
}

std::string_view why_not_a_marker(const Reference& object) {
  if (!object.is_a(python()->PyFunction_Type)) return "it is not a function or method written in Python";
  const bool suspends = (object.code_of_function().attribute("co_flags").integer().value_or(kCodeSuspends) &
                         kCodeSuspends) != 0;
  return suspends ? "calling a generator or an async function does not run it" : "";
}

Reference innermost_code(Reference function) {
  for (int depth = 0; depth < 16; ++depth) {
    const Reference inner = function.attribute("__wrapped__");
    if (!inner.is_a(python()->PyFunction_Type)) break;
    function = inner;
  }
  return function.code_of_function();
}

}  // namespace torchprof
