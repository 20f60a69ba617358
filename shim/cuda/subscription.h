// CUPTI allows one subscriber to its callbacks. torchprof and the program's own profiler share that one
// subscription, and each gets only the callbacks that it asked for. No function here takes a lock, because a
// client may call it from inside a callback.
#pragma once

#include "shim/cuda/cupti_library.h"

namespace torchprof {

enum class Subscriber : uint8_t { kTorchprof, kProgram };

constexpr CUpti_CallbackId kEveryCallback = UINT32_MAX;
constexpr CUpti_CallbackDomain kEveryDomain = CUPTI_CB_DOMAIN_INVALID;

CUptiResult join_subscription(Subscriber who, const Cupti& cupti, CUpti_CallbackFunc callback, void* data);
CUptiResult leave_subscription(Subscriber who, const Cupti& cupti);
CUptiResult ask_for_callbacks(Subscriber who, const Cupti& cupti, bool on, CUpti_CallbackDomain domain,
                              CUpti_CallbackId id);
// Null unless `who` has joined.
CUpti_SubscriberHandle subscription_of(Subscriber who);
void forget_subscription();  // call once CUPTI has been finalised

}  // namespace torchprof
