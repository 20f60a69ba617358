#include "shim/cuda/subscription.h"

#include <array>
#include <atomic>

namespace torchprof {
namespace {

constexpr uint32_t kDomains = 8;
constexpr uint32_t kIds = 2048;

struct Client {
  std::atomic<CUpti_CallbackFunc> callback;
  void* data;
  std::array<std::array<std::atomic<bool>, kIds>, kDomains> wanted;

  // A callback beyond the table is never torchprof's.
  [[nodiscard]] bool wants(uint32_t domain, uint32_t id, bool otherwise) const {
    return domain < kDomains && id < kIds ? wanted[domain][id].load(std::memory_order_relaxed) : otherwise;
  }
};

std::array<Client, 2> clients;
std::atomic<CUpti_SubscriberHandle> handle;

Client& client_of(Subscriber who) { return clients[static_cast<size_t>(who)]; }
Client& other_than(Subscriber who) { return clients[1 - static_cast<size_t>(who)]; }

void dispatch(void* /*unused*/, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
  for (const Subscriber who : {Subscriber::kTorchprof, Subscriber::kProgram}) {
    const Client& client = client_of(who);
    const CUpti_CallbackFunc callback = client.callback.load(std::memory_order_acquire);
    if (callback != nullptr && client.wants(domain, id, who == Subscriber::kProgram))
      callback(client.data, domain, id, data);
  }
}

template <typename Visit>
void each_callback(CUpti_CallbackDomain domain, CUpti_CallbackId id, Visit visit) {
  for (uint32_t d = 1; d < kDomains; ++d) {
    if (domain != kEveryDomain && d != domain) continue;
    if (id < kIds) visit(d, id);
    for (uint32_t i = 0; id == kEveryCallback && i < kIds; ++i) visit(d, i);
  }
}

void forget_callbacks(Client& client) {
  each_callback(kEveryDomain, kEveryCallback, [&](uint32_t d, uint32_t i) { client.wanted[d][i] = false; });
}

}  // namespace

CUptiResult join_subscription(Subscriber who, const Cupti& cupti, CUpti_CallbackFunc callback, void* data) {
  if (other_than(who).callback == nullptr) {
    CUpti_SubscriberHandle created = nullptr;
    if (const CUptiResult result = cupti.subscribe(&created, dispatch, nullptr)) return result;
    handle = created;
  }
  Client& client = client_of(who);
  forget_callbacks(client);
  client.data = data;
  client.callback = callback;
  return CUPTI_SUCCESS;
}

CUptiResult leave_subscription(Subscriber who, const Cupti& cupti) {
  if (client_of(who).callback.exchange(nullptr) == nullptr) return CUPTI_SUCCESS;
  if (other_than(who).callback == nullptr) return cupti.unsubscribe(handle.exchange(nullptr));
  return ask_for_callbacks(who, cupti, false, kEveryDomain, kEveryCallback);
}

CUptiResult ask_for_callbacks(Subscriber who, const Cupti& cupti, bool on, CUpti_CallbackDomain domain,
                              CUpti_CallbackId id) {
  if (handle == nullptr) return CUPTI_ERROR_NOT_INITIALIZED;
  const uint32_t flag = on ? 1 : 0;
  const Client& other = other_than(who);
  each_callback(domain, id, [&](uint32_t d, uint32_t i) { client_of(who).wanted[d][i] = on; });
  const CUptiResult result = domain == kEveryDomain ? cupti.enable_all_domains(flag, handle)
                             : id == kEveryCallback ? cupti.enable_domain(flag, handle, domain)
                                                    : cupti.enable_callback(flag, handle, domain, id);
  if (on || other.callback == nullptr) return result;
  each_callback(domain, id, [&](uint32_t d, uint32_t i) {
    if (other.wanted[d][i]) cupti.enable_callback(1, handle, static_cast<CUpti_CallbackDomain>(d), i);
  });
  return result;
}

CUpti_SubscriberHandle subscription_of(Subscriber who) {
  return client_of(who).callback != nullptr ? handle.load() : nullptr;
}

void forget_subscription() {
  handle = nullptr;
  for (Client& client : clients) client.callback = nullptr;
}

}  // namespace torchprof
