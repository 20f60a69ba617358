// Stands in for a sandbox or a limit under which no thread starts. THREAD_ERROR is the error's number.
#include <pthread.h>

#include <cstdio>
#include <cstdlib>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" int pthread_create(pthread_t* /*thread*/, const pthread_attr_t* /*attributes*/,
                              void* (* /*start*/)(void*), void* /*argument*/) noexcept {
  fputs("refused a thread\n", stdout);
  const char* error = getenv("THREAD_ERROR");
  return error == nullptr ? 1 : static_cast<int>(strtol(error, nullptr, 10));
}
