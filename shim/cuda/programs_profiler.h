// CUPTI has one stream of activity records. The program's own profiler takes it whenever it wants, and these
// functions make its calls. torchprof takes the stream back once that profiler has disabled every kind that
// it enabled, and has all its buffers back. Even a torch.profiler for only the CPU enables some kinds.
#pragma once

#include "shim/cuda/cupti_library.h"

namespace torchprof::programs_profiler {

CUptiResult register_buffers(const Cupti& cupti, CUpti_BuffersCallbackRequestFunc lend,
                             CUpti_BuffersCallbackCompleteFunc take_back);
CUptiResult register_clock(const Cupti& cupti, CUpti_TimestampCallbackFunc clock);
CUptiResult set_thread_ids(const Cupti& cupti, CUpti_ActivityThreadIdType type);
CUptiResult enable(const Cupti& cupti, CUpti_ActivityKind kind);
CUptiResult disable(const Cupti& cupti, CUpti_ActivityKind kind);

bool has_records();
// Takes the stream back if the profiler has finished with it. Returns whether torchprof may use the stream.
bool take_records_back();
// The clock of CUPTI's records, once the profiler has replaced it. That cannot be undone.
CUpti_TimestampCallbackFunc clock();

}  // namespace torchprof::programs_profiler
