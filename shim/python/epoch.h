// The Python epoch is a counter that increases when a code object is freed or a module's path changes. Within
// one epoch, a stack can be identified by the addresses in its frames alone. That avoids reading each frame's
// code object, which a large operator has usually just evicted from the CPU caches.
#pragma once

#include "shim/python/api.h"

namespace torchprof {

extern constinit std::atomic<uint64_t> python_epoch;

// Call after such a change, and before any address that the change frees can be reused.
inline void begin_python_epoch() { python_epoch.fetch_add(1, std::memory_order_release); }

// Makes freeing any code object begin a new epoch. Needs the GIL. Returns false on failure.
bool watch_code(const void* code_type);

}  // namespace torchprof
