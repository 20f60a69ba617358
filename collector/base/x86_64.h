// The x86-64 cycle counter, stack layout and system calls. The shim's interposers also assume the x86-64 ABI.
#pragma once

#include <cstdint>

#if !defined(__x86_64__)
#error "torchprof supports only x86-64"
#endif

namespace torchprof {

// The kernel chooses this clock source only if the cycle counter is steady and synchronised across cores.
constexpr const char* kCycleCounterClockSource = "tsc";

inline uint64_t read_cycle_counter() { return __builtin_ia32_rdtsc(); }

// Returns a function's return address, given the stack pointer that its caller had at the call.
inline uintptr_t return_address_below(const char* stack_pointer) {
  return reinterpret_cast<const uintptr_t*>(stack_pointer)[-1];
}

// Returns -errno on failure and never sets `errno`, so it is safe in code that shares another thread's TLS.
template <typename A = long, typename B = long, typename C = long, typename D = long, typename E = long>
long raw_syscall(long number, A a = 0, B b = 0, C c = 0, D d = 0, E e = 0) {
  // NOLINTBEGIN(google-readability-casting): the arguments are integers and pointers alike.
  register long fourth asm("r10") = (long)d;
  register long fifth asm("r8") = (long)e;
  asm volatile("syscall"
               : "+a"(number)
               : "D"((long)a), "S"((long)b), "d"((long)c), "r"(fourth), "r"(fifth)
               : "rcx", "r11", "memory");
  // NOLINTEND(google-readability-casting)
  return number;
}

}  // namespace torchprof
