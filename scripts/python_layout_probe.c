// Compiled to assembly against one CPython's headers by generate_python_layouts.py, and never run. Each FIELD
// leaves a line with a number that the compiler worked out, in the order of shim/python/layout.h.
#define Py_BUILD_CORE
#include <Python.h>
#include <stddef.h>

#if PY_MINOR_VERSION == 10
#include <frameobject.h>
#elif PY_MINOR_VERSION < 14
#include <internal/pycore_frame.h>
#else
#include <internal/pycore_interpframe_structs.h>
#endif

#define FIELD(name, value) __asm__ volatile("#FIELD " #name " %c0" : : "i"(value))
#define FRAME(type, caller_field, code_field, position_field, locals_field) \
  FIELD(caller, offsetof(type, caller_field));                              \
  FIELD(code, offsetof(type, code_field));                                  \
  FIELD(position, offsetof(type, position_field));                          \
  FIELD(locals, offsetof(type, locals_field))

#ifdef Py_GIL_DISABLED
#define AT(type, field) (offsetof(type, field) - 16)
#else
#define AT(type, field) offsetof(type, field)
#endif

_Static_assert(AT(PyObject, ob_type) == 8 && AT(PyTypeObject, tp_name) == 24, "");
_Static_assert(AT(PyTypeObject, tp_dealloc) == 48 && Py_tp_dealloc == 52, "");
_Static_assert(AT(PyTypeObject, tp_vectorcall_offset) == 56, "");
_Static_assert(AT(PyVarObject, ob_size) == 16 && AT(PyBytesObject, ob_sval) == 32, "");
_Static_assert(AT(PyASCIIObject, length) == 16 && AT(PyASCIIObject, state) == 32, "");
_Static_assert(AT(PyCFunctionObject, m_ml) == 16 && AT(PyCFunctionObject, m_self) == 24, "");
_Static_assert(AT(PyMethodDescrObject, d_method) == 40, "");
_Static_assert(Py_tp_descr_get == 54 && Py_TPFLAGS_IMMUTABLETYPE == 1 << 8, "");
_Static_assert(offsetof(PyThreadState, prev) == 0 && offsetof(PyThreadState, next) == 8, "");
_Static_assert(offsetof(PyThreadState, interp) == 16, "");
_Static_assert(AT(PyDictObject, ma_used) == 16, "");

void probe(void) {
  FIELD(minor_version, PY_MINOR_VERSION);
#ifdef Py_GIL_DISABLED
  FIELD(is_free_threaded, 1);
#endif
#if PY_MINOR_VERSION == 10
  FIELD(frame, offsetof(PyThreadState, frame));
  FRAME(PyFrameObject, f_back, f_code, f_lasti, f_localsplus);
#elif PY_MINOR_VERSION < 13
  FIELD(frame, offsetof(PyThreadState, cframe));
  FIELD(then, offsetof(_PyCFrame, current_frame));
  FRAME(_PyInterpreterFrame, previous, f_code, prev_instr, localsplus);
#else
  FIELD(frame, offsetof(PyThreadState, current_frame));
  FRAME(_PyInterpreterFrame, previous, f_executable, instr_ptr, localsplus);
#endif
#if PY_MINOR_VERSION >= 12
  _Static_assert(FRAME_OWNED_BY_FRAME_OBJECT == 2, "");
  FIELD(owner, offsetof(_PyInterpreterFrame, owner));
#endif
  FIELD(file, offsetof(PyCodeObject, co_filename));
  FIELD(first_line, offsetof(PyCodeObject, co_firstlineno));
  FIELD(line_table, offsetof(PyCodeObject, co_linetable));
#if PY_MINOR_VERSION == 10
  FIELD(function, offsetof(PyCodeObject, co_name));
#else
  FIELD(function, offsetof(PyCodeObject, co_qualname));
  FIELD(instructions, offsetof(PyCodeObject, co_code_adaptive));
#endif
  FIELD(argument_count, offsetof(PyCodeObject, co_argcount));
  FIELD(flags, offsetof(PyCodeObject, co_flags));
  FIELD(characters, sizeof(PyASCIIObject));
  FIELD(wide_characters, sizeof(PyCompactUnicodeObject));
  FIELD(thread_id, offsetof(PyThreadState, thread_id));
#if defined(Py_GIL_DISABLED) && PY_MINOR_VERSION >= 14
  FIELD(string_kind_bit, 8);
#else
  FIELD(string_kind_bit, 2);
#endif
#ifdef Py_GIL_DISABLED
  FIELD(thread_status, offsetof(PyThreadState, state));
#if PY_MINOR_VERSION >= 14
  _Static_assert(offsetof(_PyCodeArray, entries) == 8, "");
  FIELD(copy_index, offsetof(_PyInterpreterFrame, tlbc_index));
  FIELD(copies, offsetof(PyCodeObject, co_tlbc));
#endif
#endif
}
