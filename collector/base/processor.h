// What differs between x86-64 and AArch64: the cycle counter, system calls, and the layout of stacks and
// threads.
#pragma once

#include <elf.h>

#include <cstddef>
#include <cstdint>

namespace torchprof {

// raw_syscall() returns -errno on failure and never sets `errno`, so it is safe in code that shares another
// thread's TLS.
// NOLINTBEGIN(google-readability-casting): its arguments are integers and pointers alike.
#if defined(__x86_64__)

constexpr const char* kProcessor = "x86_64";
constexpr int kElfMachine = EM_X86_64;
// The kernel chooses this clock source only if the cycle counter is steady and synchronised across cores.
constexpr const char* kCycleCounterClockSource = "tsc";
// Whether functions normally link their frames in a list. If not, a return address lies just below its
// caller.
constexpr bool kHasFrameRecords = false;
constexpr size_t kLeastTidOffset = 512;  // in glibc's struct pthread

inline uint64_t read_cycle_counter() { return __builtin_ia32_rdtsc(); }

template <typename A = long, typename B = long, typename C = long, typename D = long, typename E = long>
long raw_syscall(long number, A a = 0, B b = 0, C c = 0, D d = 0, E e = 0) {
  register long fourth asm("r10") = (long)d;
  register long fifth asm("r8") = (long)e;
  asm volatile("syscall"
               : "+a"(number)
               : "D"((long)a), "S"((long)b), "d"((long)c), "r"(fourth), "r"(fifth)
               : "rcx", "r11", "memory");
  return number;
}

#elif defined(__aarch64__)

constexpr const char* kProcessor = "aarch64";
constexpr int kElfMachine = EM_AARCH64;
constexpr const char* kCycleCounterClockSource = "arch_sys_counter";
constexpr bool kHasFrameRecords = true;
constexpr size_t kLeastTidOffset = 192;

// Without the barrier, the processor may read the counter ahead of earlier instructions, even of an earlier
// read.
inline uint64_t read_cycle_counter() {
  uint64_t ticks = 0;
  asm volatile("isb\n\tmrs %0, cntvct_el0" : "=r"(ticks));
  return ticks;
}

template <typename A = long, typename B = long, typename C = long, typename D = long, typename E = long>
long raw_syscall(long number, A a = 0, B b = 0, C c = 0, D d = 0, E e = 0) {
  register long call asm("x8") = number;
  register long first asm("x0") = (long)a;
  register long second asm("x1") = (long)b;
  register long third asm("x2") = (long)c;
  register long fourth asm("x3") = (long)d;
  register long fifth asm("x4") = (long)e;
  asm volatile("svc 0"
               : "+r"(first)
               : "r"(call), "r"(second), "r"(third), "r"(fourth), "r"(fifth)
               : "memory");
  return first;
}

#else
#error "torchprof supports only x86-64 and AArch64"
#endif
// NOLINTEND(google-readability-casting)

}  // namespace torchprof
