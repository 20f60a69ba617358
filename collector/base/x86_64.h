// Everything that depends on the processor: its cycle counter and its calling conventions.
#pragma once

#include <cstdint>

#if !defined(__x86_64__)
#error "torchprof supports only x86-64"
#endif

namespace torchprof {

// The kernel uses the cycle counter as its clock source only if it is steady and in step across cores.
constexpr const char* kCycleCounterClockSource = "tsc";

inline uint64_t read_cycle_counter() { return __builtin_ia32_rdtsc(); }

// Where a function returns to, given the stack pointer that its caller had at the call.
inline uintptr_t return_address_below(const char* stack_pointer) {
  return reinterpret_cast<const uintptr_t*>(stack_pointer)[-1];
}

// Returns -errno on failure and leaves `errno` alone, for code that borrows another thread's TLS.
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
