// A library to preload. Each dl_iterate_phdr holds glibc's lock for a millisecond longer, as if the thread
// had lost its core there. A fork on another thread is then likely to come while the lock is held.
#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" int dl_iterate_phdr(int (*callback)(dl_phdr_info*, size_t, void*), void* data) {
  auto* real = reinterpret_cast<decltype(dl_iterate_phdr)*>(dlsym(RTLD_NEXT, "dl_iterate_phdr"));
  real([](dl_phdr_info*, size_t, void*) { return usleep(1000) + 1; }, nullptr);
  return real(callback, data);
}
