// Arranges a thread's spans into tracks that nest. No time is ever changed: spans that overlap without
// nesting, as asyncio's and gloo's ranges do, move to lanes of their own, with no parent and no children.
#pragma once

#include "report/model/profile.h"

namespace torchprof {

// Takes one track per thread, with spans in any order. Where two spans have the same times, the one that
// comes later is the parent, as when spans are listed as they end.
void nest_spans(Process& process, const Names& names);

// For spans that are in order and nest, after some have been added or removed.
void set_parents(std::vector<Span>& spans);

// Drops the spans that lie outside the process's windows, except those that never ended, and marks those that
// an edge cuts. Returns whether any went, which makes places and links stale.
bool trim_to_windows(Process& process);

}  // namespace torchprof
