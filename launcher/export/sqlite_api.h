// SQLite's C API, resolved from the system's library when it is first needed. Linking to that library would
// make every command depend on it, and conda-forge, from which releases are built, has no static archive.
#pragma once

#include <cstdint>
#include <type_traits>

namespace torchprof::sqlite {

struct Connection;  // opaque
struct Statement;   // opaque
using Authorizer = int(void*, int action, const char*, const char*, const char*, const char*);

// These constants are part of SQLite's stable interface.
constexpr int kOk = 0;
constexpr int kDeny = 1;
constexpr int kNotAuthorized = 23;
constexpr int kRow = 100;
constexpr int kDone = 101;
constexpr int kReadWriteCreateNoMutex = 0x8006;
constexpr int kLimitAttached = 7;
enum class Type : int { kInteger = 1, kFloat, kText, kBlob, kNull };
enum class Action : int { kPragma = 19, kRead = 20, kSelect = 21, kFunction = 31, kRecursive = 33 };

// Each member of struct Api has the name of the function, without "sqlite3_".
#define TORCHPROF_SQLITE_FUNCTIONS(X)                                          \
  X(open_v2, int(const char*, Connection**, int, const char*))                 \
  X(close, int(Connection*))                                                   \
  X(errmsg, const char*(Connection*))                                          \
  X(exec, int(Connection*, const char*, void*, void*, char**))                 \
  X(limit, int(Connection*, int, int))                                         \
  X(set_authorizer, int(Connection*, Authorizer*, void*))                      \
  X(prepare_v2, int(Connection*, const char*, int, Statement**, const char**)) \
  X(stmt_readonly, int(Statement*))                                            \
  X(step, int(Statement*))                                                     \
  X(reset, int(Statement*))                                                    \
  X(finalize, int(Statement*))                                                 \
  X(bind_null, int(Statement*, int))                                           \
  X(bind_int64, int(Statement*, int, int64_t))                                 \
  X(bind_double, int(Statement*, int, double))                                 \
  X(bind_text, int(Statement*, int, const char*, int, void (*)(void*)))        \
  X(column_count, int(Statement*))                                             \
  X(column_name, const char*(Statement*, int))                                 \
  X(column_type, Type(Statement*, int))                                        \
  X(column_int64, int64_t(Statement*, int))                                    \
  X(column_double, double(Statement*, int))                                    \
  X(column_text, const char*(Statement*, int))                                 \
  X(column_bytes, int(Statement*, int))

struct Api {
#define TORCHPROF_MEMBER(name, ...) std::add_pointer_t<__VA_ARGS__> name = nullptr;
  TORCHPROF_SQLITE_FUNCTIONS(TORCHPROF_MEMBER)
#undef TORCHPROF_MEMBER
};

// Throws std::runtime_error if the host has no SQLite.
const Api& api();

}  // namespace torchprof::sqlite
