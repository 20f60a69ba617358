// Classifies a trace event, accepting the category names of every Kineto version.
#pragma once

#include <variant>

#include "report/model/gpu.h"
#include "report/read/trace/fields.h"

namespace torchprof {

using Category = std::variant<SpanKind, CallKind, DeviceEventKind>;

// Returns nullopt for events that are unused or handled elsewhere: Python frames, flows, GPU-side ranges.
std::optional<Category> category_of(const Fields& event, const Fields& args);

// For an event that has no Category: whether the event has a duration that the report will lack.
bool is_unread_work(const Fields& event);

// Reads a pid or tid. A non-numeric id is hashed to a number.
int64_t id_of(const Fields& event, Key key);

// Returns nullopt if the event's times are missing or impossible.
std::optional<Interval> interval_of(const Fields& event);

}  // namespace torchprof
