#include "shim/cuda/programs_profiler.h"

#include <atomic>

#include "collector/base/environment.h"
#include "shim/cuda/capture.h"
#include "shim/process/process_recording.h"

namespace torchprof::programs_profiler {
namespace {

constexpr uint32_t kMaxKind = 63;  // later kinds share this one's bit

std::atomic<bool> holds_records;
std::atomic<bool> has_enabled;  // since the profiler last began to set CUPTI up
std::atomic<uint64_t> enabled_kinds;
std::atomic<int> lent_buffers;
std::atomic<CUpti_BuffersCallbackRequestFunc> own_lend;
std::atomic<CUpti_BuffersCallbackCompleteFunc> own_take_back;
std::atomic<CUpti_ActivityThreadIdType> own_thread_ids = CUPTI_ACTIVITY_THREAD_ID_TYPE_DEFAULT;
std::atomic<CUpti_TimestampCallbackFunc> own_clock;

uint64_t bit_of(CUpti_ActivityKind kind) { return uint64_t{1} << std::min<uint32_t>(kind, kMaxKind); }

void request_poll() {
  if (ScheduleController* controller = this_controller) controller->request_poll();
}

void lend_and_count(uint8_t** buffer, size_t* size, size_t* max_records) {
  own_lend.load()(buffer, size, max_records);
  if (*buffer != nullptr) ++lent_buffers;
}

void take_back_and_count(CUcontext context, uint32_t stream, uint8_t* buffer, size_t size, size_t valid) {
  own_take_back.load()(context, stream, buffer, size, valid);
  if (--lent_buffers == 0 && enabled_kinds == 0) request_poll();
}

// Leaves CUPTI as the profiler last had it.
void hand_over(const Cupti& cupti) {
  if (enabled_kinds == 0) has_enabled = false;
  Capture* capture = Capture::current();
  if (holds_records.exchange(true) || capture == nullptr || !capture->give_up_records()) return;
  cupti.set_thread_id_type(own_thread_ids);
  if (own_lend != nullptr) cupti.register_callbacks(lend_and_count, take_back_and_count);
}

}  // namespace

CUptiResult register_buffers(const Cupti& cupti, CUpti_BuffersCallbackRequestFunc lend,
                             CUpti_BuffersCallbackCompleteFunc take_back) {
  hand_over(cupti);
  if (lend == nullptr || take_back == nullptr) return cupti.register_callbacks(lend, take_back);
  own_lend = lend;
  own_take_back = take_back;
  return cupti.register_callbacks(lend_and_count, take_back_and_count);
}

CUptiResult register_clock(const Cupti& cupti, CUpti_TimestampCallbackFunc clock) {
  hand_over(cupti);
  // Registering the same clock again only corrupts kernels' times (pytorch#192021).
  if (clock != nullptr && clock == own_clock && Capture::current() != nullptr) return CUPTI_SUCCESS;
  const CUptiResult result = cupti.register_clock(clock);
  if (result == CUPTI_SUCCESS) own_clock = clock;
  return result;
}

CUptiResult set_thread_ids(const Cupti& cupti, CUpti_ActivityThreadIdType type) {
  hand_over(cupti);
  own_thread_ids = type;
  return cupti.set_thread_id_type(type);
}

CUptiResult enable(const Cupti& cupti, CUpti_ActivityKind kind) {
  hand_over(cupti);
  const CUptiResult result = cupti.enable(kind);
  if (result != CUPTI_SUCCESS) return result;
  enabled_kinds |= bit_of(kind);
  has_enabled = true;
  return result;
}

CUptiResult disable(const Cupti& cupti, CUpti_ActivityKind kind) {
  // A kind that the profiler has not enabled may be torchprof's.
  if (!holds_records && Capture::current() != nullptr) return CUPTI_SUCCESS;
  const CUptiResult result = cupti.disable(kind);
  if ((enabled_kinds &= ~bit_of(kind)) == 0) request_poll();
  return result;
}

bool has_records() { return holds_records; }

bool take_records_back() {
  // With this variable, Kineto finalises CUPTI some time after each trace.
  if (holds_records && has_enabled && enabled_kinds == 0 && lent_buffers <= 0 &&
      variable("TEARDOWN_CUPTI") != "1")
    holds_records = false;
  return !holds_records;
}

CUpti_TimestampCallbackFunc clock() { return own_clock; }

}  // namespace torchprof::programs_profiler
