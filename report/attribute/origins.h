// Finds the stack and module that each span is charged to. A span with no stack inherits its parent's, and a
// backward operator takes the stack and module of its forward operator.
#pragma once

#include "report/model/profile.h"

namespace torchprof {

struct Origin {
  StackIndex stack{};
  ModuleIndex module{};
  bool backward = false;  // the span ran in the backward pass
  // True for an operator called by the program or by autograd's engine, and not by another operator.
  // Outermost operators can still nest, when an operator runs Python code.
  bool outermost = false;
};

class Origins {
 public:
  Origins(const Profile& profile, const Process& process);
  const Origin& operator[](SpanPlace place) const { return origins_[place.track][place.span]; }

 private:
  std::vector<std::vector<Origin>> origins_;
};

}  // namespace torchprof
