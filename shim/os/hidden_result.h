// Calls and defines C++ functions that return an object whose type we do not have. The caller of such a
// function passes the address for the result: as a first argument on x86-64, but in a register of its own on
// AArch64. Declaring the result as HiddenResult leaves that choice to the compiler.
#pragma once

#include <new>

namespace torchprof {

// Is never copied, so its address is always the one that the outermost caller passed.
class HiddenResult {
 public:
  // `fill` gets the address of the caller's real, larger object.
  template <typename Fill>
  [[gnu::always_inline]] explicit HiddenResult(Fill fill) {
    void* result = this;
    asm("" : "+r"(result));  // hides the size of this class from the optimiser
    fill(result);
  }
  HiddenResult(const HiddenResult&) = delete;
  HiddenResult& operator=(const HiddenResult&) = delete;
  ~HiddenResult() {}  // NOLINT(modernize-use-equals-default): a trivial class could return in registers

 private:
  [[maybe_unused]] char first_byte_;
};

template <typename... Parameters, typename... Arguments>
[[gnu::always_inline]] inline void call_into(void* result, HiddenResult (*function)(Parameters...),
                                             Arguments... arguments) {
  asm("" : "+r"(result));
  new (result) HiddenResult(function(arguments...));
  asm volatile("" : : "r"(result) : "memory");
}

}  // namespace torchprof
