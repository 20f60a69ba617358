// What a trace's event is, in each of the spellings that Kineto has had.
#pragma once

#include <variant>

#include "report/model/gpu.h"
#include "report/read/trace/fields.h"

namespace torchprof {

using Category = std::variant<SpanKind, CallKind, DeviceEventKind>;

// Nothing for events that the model has no place for, or derives itself: Python frames, flows, GPU-side
// ranges.
std::optional<Category> category_of(const Fields& event, const Fields& args);

// A pid or tid. One that is not a number gets a number of its own.
int64_t id_of(const Fields& event, Key key);

// Nothing if its times are missing or impossible.
std::optional<Interval> interval_of(const Fields& event);

}  // namespace torchprof
