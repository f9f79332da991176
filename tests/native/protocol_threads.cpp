// The shared-memory protocol with threads for ranks, so that ThreadSanitizer can watch it. With the
// argument `racy` it reads a peer's data without the barrier, to show that a race would be seen.

#include <fmt/format.h>

#include <cstring>
#include <deque>
#include <thread>

#include "common/base/random.hpp"
#include "native/shared/counter_barrier.hpp"
#include "native/shared/node_link.hpp"
#include "native/shared/segment.hpp"
#include "native/shared/tickets.hpp"

namespace collsim::native {
namespace {

constexpr int ranks = 4;
constexpr int rounds = 60;
constexpr int tags = 3;

void require(bool holds, const char* what) {
  if (holds) return;
  fmt::print(stderr, "failed: {}\n", what);
  std::_Exit(1);
}

/// Plain memory that only the barrier and the tickets put in order.
std::array<int, ranks> written_before_the_barrier;
std::array<std::array<int, ranks>, rounds> written_before_the_ticket;

class Rank final : Owner {
 public:
  Rank(const NodeMemory& memory, int rank)
      : memory_(memory), rank_(rank), link_(memory, rank), barrier_(memory, rank) {}

  void run(bool racy) {
    for (int round = 0; round < rounds; ++round) {
      exchange(round);
      take_a_ticket(round);
      written_before_the_barrier.at(rank_) = round;
      if (!racy) meet();
      const int seen = written_before_the_barrier.at((rank_ + 1) % ranks);
      require(racy || seen == round, "nobody passes the barrier before all have arrived");
      meet();
    }
  }

 private:
  void finished(int /*id*/) override { --unfinished_; }

  template <class Done>
  void poll_until(Done done) {
    while (!done()) {
      if (!link_.poll() && !link_.relieve([](const Label&) { return false; }))
        std::this_thread::yield();
    }
  }

  void meet() {
    barrier_.arrive();
    poll_until([this] { return barrier_.passed(); });
  }

  void take_a_ticket(int round) {
    Tickets tickets(memory_, round + 1, ranks);
    written_before_the_ticket.at(round).at(rank_) = 1;
    const int position = tickets.take(rank_);
    int holders = 0;
    for (int asked = 0; asked < ranks; ++asked) {
      poll_until([&] { return tickets.holder(asked).has_value(); });
      const int holder = tickets.holder(asked).value_or(-1);
      require((holder == rank_) == (asked == position), "a ticket names its holder");
      holders += written_before_the_ticket.at(round).at(holder) << holder;
    }
    require(holders == (1 << ranks) - 1, "every rank holds one ticket");
  }

  /// Empty, inline, one cell, several, and longer than a ring or the eager limit.
  std::vector<std::byte> message(int round, int from, int tag) const {
    const std::array<std::size_t, 6> lengths{0,
                                             17,
                                             3000,
                                             (2 * link_.chunk_bytes()) + 9,
                                             link_.eager_bytes(),
                                             (Ring::size * link_.chunk_bytes()) + 1};
    Random random(Seed{}.child(round).child(from).child(tag));
    std::vector<std::byte> data(lengths.at(random.below(6)));
    for (std::size_t i = 0; i < data.size(); i += 512)
      data[i] = static_cast<std::byte>(random.bits());
    return data;
  }

  /// Everyone sends the same data to all the others, but receives its tags late, one by one, and in
  /// reverse. So chunks are shared, unexpected, borrowed and spilled.
  void exchange(int round) {
    std::deque<Transfer> transfers;
    std::deque<std::vector<std::byte>> buffers;
    const auto post = [&](std::vector<std::byte>& data, int peer, int tag) -> Transfer& {
      ++unfinished_;
      return transfers.emplace_back(
          Transfer{{this, 0}, data.data(), data.size(), peer, {.tag = tag}, round % 2 == 0});
    };
    for (int tag = 0; tag < tags; ++tag) {
      std::vector<std::byte>& data = buffers.emplace_back(message(round, rank_, tag));
      for (int peer = 0; peer < ranks; ++peer) {
        if (peer != rank_) link_.send(peer, post(data, peer, tag));
      }
    }
    for (int tag = tags - 1; tag >= 0; --tag) {
      for (int distance = 1; distance < ranks; ++distance) {
        const int peer = (rank_ + distance) % ranks;
        const std::vector<std::byte> expected = message(round, peer, tag);
        Transfer& receive = post(buffers.emplace_back(expected.size()), peer, tag);
        link_.receive(peer, receive);
        poll_until([&] { return receive.moved == receive.bytes; });
        for (std::size_t at = 0; at < expected.size(); at += link_.chunk_bytes()) {
          const std::size_t bytes = std::min(link_.chunk_bytes(), expected.size() - at);
          require(std::memcmp(link_.view(peer, receive, at), &expected[at], bytes) == 0,
                  "a message arrives as it was sent");
          link_.give_back(peer, receive, at);
        }
      }
    }
    poll_until([this] { return unfinished_ == 0; });
  }

  NodeMemory memory_;
  int rank_;
  NodeLink link_;
  CounterBarrier barrier_;
  int unfinished_ = 0;
};

}  // namespace
}  // namespace collsim::native

int main(int argc, char** /*argv*/) {
  using namespace collsim::native;
  const Segment segment = Segment::create("/dev/shm", NodeMemory(ranks).bytes());
  const NodeMemory memory(ranks, segment.data());
  std::array<std::jthread, ranks> threads;
  for (int rank = 0; rank < ranks; ++rank) {
    threads.at(rank) = std::jthread([&memory, rank, argc] { Rank(memory, rank).run(argc > 1); });
  }
}
