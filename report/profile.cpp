#include "report/profile.h"

namespace torchprof {

std::vector<const Span*> outermost_operators(const Track& track, const Names& names) {
  std::vector<const Span*> operators;
  for (const Span& span : track.spans) {
    const bool inner = !operators.empty() && span.end <= operators.back()->end;
    if (!inner && names[span.name].kind == SpanKind::kOperator) operators.push_back(&span);
  }
  return operators;
}

}  // namespace torchprof
