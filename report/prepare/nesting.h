// Arranges a thread's spans into tracks that nest. No time is ever changed: spans that overlap without
// nesting, as asyncio's and gloo's ranges do, move to lanes of their own, with no parent and no children.
#pragma once

#include "report/model/profile.h"

namespace torchprof {

// Takes one track per thread, with spans in any order. Where two spans have the same times, the one that
// comes later is the parent, as when spans are listed as they end.
void nest_spans(Process& process, const Names& names);

// Limits each thread's nesting depth and lane count, with a notice, because analyses walk up through parents.
// Deep nesting comes from unclosed ranges, so the innermost levels are kept. Call after nest_spans().
void limit_spans(Process& process, std::vector<std::string>& notices);

// Recomputes `parent` after spans were added or removed. The spans must be sorted and must nest.
void set_parents(std::vector<Span>& spans);

// Drops finished spans that lie outside the process's windows, and sets `cut` on spans that are partly
// outside. Returns whether any span was dropped, which invalidates SpanPlace values and backward links.
bool trim_to_windows(Process& process);

}  // namespace torchprof
