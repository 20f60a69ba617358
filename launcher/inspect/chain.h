// Finds the chain of causes that `torchprof why` prints for an event, innermost first: the launch call, the
// enclosing operators and ranges, a backward operator's forward operator, the module and the Python stack.
#pragma once

#include <unordered_map>

#include "launcher/events/event.h"

namespace torchprof::inspector {

struct Link {
  std::string_view role;
  std::string name;
  std::string detail;
  std::string file;  // file, line and is_user_code are set only for stack frames
  int line = 0;
  bool is_user_code = false;

  auto operator<=>(const Link&) const = default;
};

// One occurrence of a link. These fields can differ between events that have equal chains.
struct LinkInstance {
  std::string id;
  std::optional<Nanos> length;
  std::string name;
  std::string detail;
};

struct Chain {
  std::vector<Link> links;              // the first link is the event itself
  std::vector<LinkInstance> instances;  // one for each link
};

// Finds the chains of one process's events.
class ChainFinder {
 public:
  ChainFinder(const Selection& selection, const ProcessSelection& part);

  // Events with equal keys have equal links. A key is much cheaper to compute than a chain.
  [[nodiscard]] std::vector<uint32_t> key(const Event& event) const;
  [[nodiscard]] Chain describe(const Event& event, bool short_names) const;

 private:
  struct Causes {
    const PlacedCall* launch = nullptr;
    std::vector<SpanPlace> enclosing;  // innermost first
    std::vector<SpanPlace> forward;    // in a backward pass: the forward operator and its ancestors
    std::optional<SpanPlace> owner;    // the span that supplies the event's stack and module
  };

  [[nodiscard]] Causes causes(const Event& event) const;
  void add_with_ancestors(SpanPlace from, std::vector<SpanPlace>& places) const;
  [[nodiscard]] Origin origin_of(const Event& event, const Causes& causes) const;
  void add_code(const Event& event, const Causes& causes, Chain& chain) const;

  const Selection& selection_;
  const ProcessSelection& part_;
  PerName<char> is_step_;
  std::unordered_map<const Span*, SpanPlace> forward_of_;  // by backward span
};

}  // namespace torchprof::inspector
