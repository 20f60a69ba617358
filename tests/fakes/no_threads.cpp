// A library to preload. It makes pthread_create fail with the error number $THREAD_ERROR, as a sandbox might.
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
