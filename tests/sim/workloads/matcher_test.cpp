#include "sim/communicator/matcher.hpp"

#include <gtest/gtest.h>

#include "common/base/random.hpp"

namespace collsim::matcher_test {
namespace {

/// MPI's rule as it is written: the first that was posted and fits.
std::optional<std::uint32_t> post_to_list(std::vector<Matcher::Posting>& list,
                                          const Matcher::Posting& posting) {
  const auto found = std::ranges::find_if(list, [&](const Matcher::Posting& other) {
    const PairKey& sent = posting.is_send ? posting.key : other.key;
    const PairKey& wanted = posting.is_send ? other.key : posting.key;
    return other.is_send != posting.is_send && sent.to == wanted.to &&
           (wanted.from == Matcher::any_sender || wanted.from == sent.from) &&
           (wanted.label == Matcher::any_tag || wanted.label == sent.label);
  });
  if (found == list.end()) {
    list.push_back(posting);
    return std::nullopt;
  }
  const std::uint32_t ticket = found->ticket;
  list.erase(found);
  return ticket;
}

TEST(Matcher, AgreesWithASearchInPostingOrder) {
  // Receiver 0 uses all patterns, receiver 1 only the widest, and receiver 2 no wildcard.
  Matcher matcher({0b1111, 0b1000});
  std::vector<Matcher::Posting> list;
  Random random(Seed{});
  for (std::uint32_t ticket = 0; ticket < 5000; ++ticket) {
    PairKey key{random.below(3), random.below(3), static_cast<std::uint32_t>(random.below(3))};
    const bool sends = random.below(2) == 0;
    if (!sends) key = Matcher::widened(key, std::array{random.below(4), 3, 0}.at(key.to));
    ASSERT_EQ(sends ? matcher.post_send(key, ticket) : matcher.post_receive(key, ticket),
              post_to_list(list, {key, ticket, sends}))
        << ticket;
  }
  EXPECT_EQ(matcher.unmatched().size(), list.size());
}

}  // namespace
}  // namespace collsim::matcher_test
