// A library to preload. It runs CLOCK_MONOTONIC 500 times as fast, so that tests need not wait for deadlines.
#include <sys/syscall.h>
#include <unistd.h>

#include <ctime>

int clock_gettime(clockid_t clock, timespec* time) noexcept {
  constexpr long kFactor = 500;
  constexpr long kSecond = 1'000'000'000;
  const auto status = static_cast<int>(syscall(SYS_clock_gettime, clock, time));
  if (status == 0 && clock == CLOCK_MONOTONIC) {
    const long nanoseconds = time->tv_nsec * kFactor;
    *time = {time->tv_sec * kFactor + nanoseconds / kSecond, nanoseconds % kSecond};
  }
  return status;
}
