// Finds a C++ program's steps by interposing step() of the torch::optim optimizers, which emit no range.
#include <atomic>

#include "shim/entry/attach.h"
#include "shim/os/hidden_result.h"
#include "shim/os/symbols.h"
#include "shim/spans/span_edges.h"

namespace torchprof {
namespace {

// Tensor step(std::function<Tensor()>), whose closure is passed by its address.
using Step = HiddenResult(void* optimizer, void* closure);

HiddenResult step(std::atomic<Step*>& real, const char* symbol, const char* name, void* optimizer,
                  void* closure) {
  if (real == nullptr) real = reinterpret_cast<Step*>(original_definition(symbol));
  return HiddenResult([&](void* result) {
    call_into(result, real.load(), optimizer, closure);
    if (attach()) optimizer_stepped(optimizer, name);
  });
}

}  // namespace

#define STEP_SYMBOL(Name, length) "_ZN5torch5optim" #length #Name "4stepESt8functionIFN2at6TensorEvEE"
#define INTERPOSE_STEP(Name, length)                                                                       \
  HiddenResult step_##Name(void* optimizer, void* closure) TORCHPROF_INTERPOSE(STEP_SYMBOL(Name, length)); \
  HiddenResult step_##Name(void* optimizer, void* closure) {                                               \
    static constinit std::atomic<Step*> real = nullptr;                                                    \
    return step(real, STEP_SYMBOL(Name, length), "torch::optim::" #Name "::step", optimizer, closure);     \
  }

INTERPOSE_STEP(Adagrad, 7)
INTERPOSE_STEP(Adam, 4)
INTERPOSE_STEP(AdamW, 5)
INTERPOSE_STEP(LBFGS, 5)
INTERPOSE_STEP(RMSprop, 7)
INTERPOSE_STEP(SGD, 3)

}  // namespace torchprof
