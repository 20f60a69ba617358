// Says for every span which stack and module it is to be blamed on. A span with no stack has its parent's,
// and the backward pass has that of the forward operator that it undoes.
#pragma once

#include "report/model/profile.h"

namespace torchprof {

struct Origin {
  StackIndex stack{};
  ModuleIndex module{};
  bool backward = false;  // it ran in the backward pass
  // An operator that the program called, or that autograd's engine did, as opposed to one that another
  // operator called. One can be inside another, where an operator runs Python code.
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
