#include "shim/python_lookup.h"

#include <string>

#include "collector/text.h"

namespace torchprof {
namespace {

bool has_type(const Reference& object, PyObject* type) {
  return object && Reference(python()->PyObject_Type(object.get())).get() == type;
}

// A module's __getattr__ may import things, so only what it already holds counts.
Reference member(const Reference& owner, const std::string& name) {
  if (!owner || python()->PyObject_IsInstance(owner.get(), python()->PyModule_Type) <= 0)
    return owner.attribute(name.c_str());
  return owner.own_attribute(name.c_str());
}

Reference module_named(const std::string& name) {
  const Reference modules = Reference::borrowed(python()->PyImport_GetModuleDict());
  const Reference main = modules.item("__main__");
  const bool is_main = base_name(member(main, "__file__").text()) == name + ".py" ||
                       member(main, "__spec__").attribute("name").text() == name;
  return is_main ? main : modules.item(name.c_str());
}

}  // namespace

Reference find_python_object(std::string_view dotted_name) {
  // The longest prefix that is a module first: a package may hide a submodule behind a function of its name.
  for (size_t dot = dotted_name.rfind('.'); dot != std::string_view::npos && dot > 0;
       dot = dotted_name.rfind('.', dot - 1)) {
    Reference object = module_named(std::string(dotted_name.substr(0, dot)));
    for (const std::string_view part : split(dotted_name.substr(dot + 1), '.'))
      object = member(object, std::string(part));
    if (!object) continue;
    const Reference under_method =
        has_type(object, python()->PyFunction_Type) ? Reference() : object.attribute("__func__");
    return under_method ? under_method : object;
  }
  return Reference();
}

std::string_view why_not_a_marker(const Reference& object) {
  if (!has_type(object, python()->PyFunction_Type)) return "it is not a function or method written in Python";
  constexpr long kSuspends = 0x20 | 0x80 | 0x200;  // CO_GENERATOR, CO_COROUTINE, CO_ASYNC_GENERATOR
  const bool suspends =
      (object.attribute("__code__").attribute("co_flags").integer().value_or(kSuspends) & kSuspends) != 0;
  return suspends ? "calling a generator or an async function does not run it" : "";
}

Reference innermost_code(Reference function) {
  for (int depth = 0; depth < 16; ++depth) {
    const Reference inner = function.attribute("__wrapped__");
    if (!has_type(inner, python()->PyFunction_Type)) break;
    function = inner;
  }
  return function.attribute("__code__");
}

}  // namespace torchprof
