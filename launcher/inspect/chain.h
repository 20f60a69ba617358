// The causes of an event, from the inside out: its launch call, the operators and ranges around that, the
// forward operator of a backward one, the module and the Python stack.
#pragma once

#include <unordered_map>

#include "launcher/inspect/event.h"

namespace torchprof::inspector {

struct Link {
  std::string_view role;
  std::string name;
  std::string detail;
  std::string file;  // of a frame
  int line = 0;
  bool users = false;

  auto operator<=>(const Link&) const = default;
};

// What is true of a link in only one of the calls that share a chain.
struct Particulars {
  std::string id;
  std::optional<Nanos> length;
  std::string name;
  std::string detail;
};

struct Chain {
  std::vector<Link> links;               // the first is the event itself
  std::vector<Particulars> particulars;  // for each link
};

// For the events of one process.
class ChainFinder {
 public:
  ChainFinder(const Selection& selection, const ProcessSelection& part);

  // Quick. Events with the same key have the same links.
  [[nodiscard]] std::vector<uint32_t> key(const Event& event) const;
  [[nodiscard]] Chain describe(const Event& event, bool short_names) const;

 private:
  struct Causes {
    const PlacedCall* launch = nullptr;
    std::vector<SpanPlace> around;
    std::vector<SpanPlace> forward;   // that operator, and what it was inside
    std::optional<SpanPlace> blamed;  // the span whose stack and module are the event's
  };

  [[nodiscard]] Causes causes(const Event& event) const;
  void climb(SpanPlace from, std::vector<SpanPlace>& places) const;
  void add_code(const Event& event, const Causes& causes, Chain& chain) const;

  const Selection& selection_;
  const ProcessSelection& part_;
  PerName<char> is_step_;
  std::unordered_map<const Span*, SpanPlace> forwards_;
};

}  // namespace torchprof::inspector
