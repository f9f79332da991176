#include "sim/importers/traces/smpi_rank.hpp"

#include <fmt/format.h>

#include <charconv>

namespace collsim::smpi {
namespace {

using EventKind = RecordedJob::Kind;

constexpr std::int64_t no_rank = -333;
constexpr std::int64_t any_tag = -444;
/// For the collectives that are replayed as messages. MPI's tags lie below it.
constexpr std::int64_t collective_tag = std::int64_t{1} << 31;
constexpr std::tuple<std::int64_t, std::int64_t, std::int64_t> collectives{0, 0, collective_tag};

/// By SMPI's number for each of MPI's datatypes.
constexpr std::array<std::uint8_t, 60> type_sizes{
    8, 4,  1, 2,  8,  4, 1,  8,  1, 1,  2,  4,  8,  8,  16, 4, 1,  1,  2, 4,
    8, 1,  2, 4,  8,  8, 16, 32, 8, 8,  8,  16, 16, 8,  8,  8, 16, 16, 4, 4,
    8, 16, 8, 16, 16, 4, 2,  4,  8, 16, 32, 1,  8,  16, 32, 1, 1,  1,  8, 8};

constexpr std::string_view mpi_packed = "57";

bool is_one_of(std::string_view action, std::initializer_list<std::string_view> names) {
  return std::ranges::count(names, action) > 0;
}

}  // namespace

RankReader::RankReader(Program& program, int rank, std::string file)
    : program_(&program), rank_{rank, std::move(file)}, last_(rank_.add({})) {}

void RankReader::refuse(const std::string& cause) const {
  throw InputError(fmt::format("{}:{}", rank_.file, line_), cause);
}

double RankReader::number(std::size_t argument, double least, double most) const {
  if (argument >= arguments_.size()) {
    refuse(fmt::format("argument {} is missing; is the file cut off?", argument + 1));
  }
  const std::string_view word = arguments_[argument];
  double value = 0;
  const auto [end, error] = std::from_chars(word.begin(), word.end(), value);
  if (error == std::errc() && end == word.end() && value >= least && value <= most) return value;
  refuse(fmt::format("argument {} is not a number from {} to {}", argument + 1, least, most));
}

std::int64_t RankReader::whole(std::size_t argument, std::int64_t least, std::int64_t most) const {
  return static_cast<std::int64_t>(
      number(argument, static_cast<double>(least), static_cast<double>(most)));
}

int RankReader::place_of(int rank) const {
  const std::vector<int>& ranks = program_->communicators.in_rising_order(*communicator_);
  return static_cast<int>(std::ranges::lower_bound(ranks, rank) - ranks.begin());
}

/// A call with a count for each rank gives away how many it spans.
void RankReader::require_arguments(std::size_t count) const {
  if (arguments_.size() == count) return;
  refuse(fmt::format(
      "it has {}, and needs {} on {}. Is the file cut off?{}",
      counted(arguments_.size(), "argument"), count, counted(size(), "rank"),
      has_notes_ ? "" : fmt::format(" Or is this a call on fewer ranks? {}", advice_on_notes)));
}

int RankReader::root(std::size_t argument) const {
  return communicator_->members[argument < arguments_.size() ? whole(argument, 0, size() - 1) : 0];
}

/// Of a gather's or a scatter's root. SMPI leaves out a count of 0 to receive.
std::size_t RankReader::place_after_counts() const {
  return arguments_.size() == 4 ? 1 : 2;
}

std::int64_t RankReader::type_size(std::size_t argument) {
  if (noted_type_size_) return *noted_type_size_;
  if (argument >= arguments_.size()) return 1;
  const std::int64_t type = whole(argument, -1, INT32_MAX);
  if (type >= 0 && type < std::ssize(type_sizes)) return type_sizes.at(type);
  refuse(fmt::format("the size of its datatype is not known. {}", advice_on_notes));
}

/// A derived datatype is taken as floats if it can be.
std::uint8_t RankReader::element_size(std::size_t type) {
  if (noted_type_size_) return *noted_type_size_ % 4 == 0 ? 4 : 1;
  return static_cast<std::uint8_t>(type_size(type));
}

std::int64_t RankReader::bytes(std::size_t count, std::size_t type) {
  if (whole(count, 0, RecordedJob::most_bytes) == 0) return 0;
  const std::int64_t size = type_size(type);
  return whole(count, 0, RecordedJob::most_bytes / std::max<std::int64_t>(1, size)) * size;
}

NodeIndex RankReader::add(RecordedJob::Event event) {
  if (++program_->events > RecordedJob::most_events) {
    refuse(fmt::format("there are more than {} events; trace less", RecordedJob::most_events));
  }
  event.place = line_;
  const NodeIndex node = rank_.add(std::move(event));
  rank_.order(last_, node);
  return node;
}

NodeIndex RankReader::add_message(EventKind kind, std::int64_t peer, std::int64_t tag,
                                  std::int64_t size) {
  if (peer == no_rank && kind == EventKind::send) return add({});
  if (peer != no_rank && (peer < 0 || peer >= program_->ranks)) {
    refuse(fmt::format("its peer is rank {}, and the trace has {}; is that rank's file missing?",
                       peer, counted(program_->ranks, "rank")));
  }
  if (tag < 0 && (tag != any_tag || kind == EventKind::send)) refuse("its tag is negative");
  return add({.kind = kind,
              .amount = size,
              .peer = peer == no_rank ? Matcher::any_sender : static_cast<int>(peer),
              .tag = tag == any_tag ? Matcher::any_tag : static_cast<std::uint32_t>(tag)});
}

void RankReader::wait_for(const std::vector<NodeIndex>& events) {
  last_ = add({});
  for (const NodeIndex event : events) rank_.order(event, last_);
}

void RankReader::compute(double seconds) {
  if (seconds > RecordedJob::most_seconds) refuse("it lasts more than a day; set job.trace_flops");
  if (seconds > 0)
    last_ = add({.kind = EventKind::compute, .amount = Time::from_seconds(seconds).ps});
}

void RankReader::end(const RequestKey& key, std::vector<NodeIndex> events, bool blocks) {
  if (blocks && events.size() == 1) {
    last_ = events[0];
  } else if (blocks) {
    wait_for(events);
  } else {
    const auto earlier = by_key_.lower_bound({key, 0});
    if (earlier != by_key_.end() && earlier->first == key && tested_.contains(earlier->second)) {
      complete(earlier->second, true);
    }
    by_key_.emplace(key, ++started_);
    requests_.emplace(started_, Request{key, std::move(events)});
  }
}

void RankReader::complete(std::uint64_t request, bool by_its_test) {
  const Request ended = std::move(requests_.extract(request).mapped());
  by_key_.erase({ended.key, request});
  tested_.erase(request);
  if (!by_its_test || !ended.last_test) {
    wait_for(ended.events);
    return;
  }
  for (const NodeIndex event : ended.events) rank_.order(event, *ended.last_test);
}

/// The trace gives the number of requests that a call waited for, but not which.
void RankReader::complete_oldest(std::int64_t count) {
  while (std::ssize(requests_) > count && !tested_.empty()) complete(*tested_.begin(), true);
  for (; count > 0 && !requests_.empty(); --count) complete(requests_.begin()->first, false);
}

bool RankReader::read_note(const std::string& action) {
  if (action != "send" || arguments_.size() != 4 || arguments_[3] != mpi_packed ||
      whole(0, no_rank, max_ranks) != no_rank || !is_one_of(arguments_[2], {"0", "1", "2", "3"})) {
    return false;
  }
  const Note note{static_cast<Note::Kind>(whole(2, 0, 3)),
                  static_cast<int>(whole(1, 0, INT32_MAX))};
  if (!has_notes_) {
    program_->has_notes = has_notes_ = note == Note{Note::Kind::version, 1};
  } else if (note.kind == Note::Kind::type_size) {
    noted_type_size_ = note.value;
  } else if (note.kind != Note::Kind::version) {
    noted_members_.push_back(note);
  }
  return true;
}

bool RankReader::read_completion(const std::string& action) {
  if (action == "waitall") {
    complete_oldest(arguments_.empty() ? INT32_MAX : whole(0, 0, INT32_MAX));
  } else if (action == "waitany") {
    if (!requests_.empty()) complete(requests_.begin()->first, false);
  } else if (is_one_of(action, {"testall", "testany", "testsome"})) {
    last_ = add({});
    for (auto& [request, pending] : requests_ | std::views::take(1024)) {
      pending.last_test = last_;
      tested_.insert(request);
    }
  } else if (action == "wait" || action == "test") {
    RequestKey key{whole(0, INT32_MIN, INT32_MAX), whole(1, INT32_MIN, INT32_MAX),
                   whole(2, INT32_MIN, INT32_MAX)};
    if (std::get<2>(key) < 0 && std::get<2>(key) != any_tag) key = collectives;
    const auto found = by_key_.lower_bound({key, 0});
    if (found == by_key_.end() || found->first != key) return true;
    if (action == "wait") {
      complete(found->second, false);
    } else {
      requests_.at(found->second).last_test = last_ = add({});
      tested_.insert(found->second);
    }
  } else {
    return false;
  }
  return true;
}

bool RankReader::read_message(const std::string& action) {
  if (action == "sendrecv") {
    // It is recorded without its tags.
    const NodeIndex receive = add_message(EventKind::receive, whole(3, no_rank, max_ranks), 0, 0);
    wait_for({receive, add_message(EventKind::send, whole(1, no_rank, max_ranks), 0, bytes(0, 4))});
    return true;
  }
  const bool sends = is_one_of(action, {"send", "isend", "ssend", "issend", "bsend", "ibsend"});
  if (!sends && !is_one_of(action, {"recv", "irecv"})) return false;
  const std::int64_t peer = whole(0, no_rank, max_ranks);
  const std::int64_t tag = whole(1, any_tag, INT32_MAX);
  const NodeIndex message =
      add_message(sends ? EventKind::send : EventKind::receive, peer, tag, sends ? bytes(2, 3) : 0);
  // A buffered send returns at once, and nothing waits for it.
  if (action.ends_with("bsend")) return true;
  end(sends ? RequestKey{rank_.number, peer, tag} : RequestKey{peer, rank_.number, tag}, {message},
      !action.starts_with('i'));
  return true;
}

void RankReader::size_call(RecordedJob::Event& call, Collective collective, std::size_t type,
                           std::size_t first, std::size_t counts, std::int64_t times) {
  call.collective = collective;
  call.element_size = element_size(type);
  std::vector<std::int64_t> sizes(counts);
  for (std::size_t i = 0; i < counts; ++i) {
    std::int64_t& block = sizes[counts > 1 ? place_of(communicator_->members[i]) : 0];
    block = bytes(first + i, type);
    call.amount += block * times;
    if (call.amount > RecordedJob::most_bytes) refuse("its vector has more than 4 TiB");
  }
  if (collective != Collective::alltoall &&
      std::ranges::adjacent_find(sizes, std::not_equal_to()) != sizes.end()) {
    program_->doubts.insert(
        fmt::format("an uneven {} is replayed with even blocks", name_of(collective)));
  }
  if (counts > 1) call.split = std::make_shared<const std::vector<std::int64_t>>(sizes);
}

std::optional<RecordedJob::Event> RankReader::call_of(std::string_view action) {
  const auto all = static_cast<std::size_t>(size());
  RecordedJob::Event call{.kind = EventKind::collective, .group = communicator_->group};
  if (action == "allreduce") {
    size_call(call, Collective::allreduce, 2, 0);
  } else if (action == "reduce") {
    size_call(call, Collective::reduce, 3, 0);
    call.peer = place_of(root(2));
  } else if (action == "bcast") {
    size_call(call, Collective::broadcast, 2, 0);
    call.peer = place_of(root(1));
  } else if (action == "gather") {
    const std::size_t place_of_root = place_after_counts();
    // A root that gathers in place has only the count that it receives.
    const std::size_t side =
        place_of_root == 2 && whole(0, 0, RecordedJob::most_bytes) == 0 ? 1 : 0;
    size_call(call, Collective::gather, place_of_root + 1 + side, side, 1, size());
    call.peer = place_of(root(place_of_root));
  } else if (action == "allgather" || action == "alltoall") {
    size_call(call, action == "alltoall" ? Collective::alltoall : Collective::allgather, 2, 0, 1,
              size());
  } else if (action == "allgatherv") {
    require_arguments(all + 3);
    size_call(call, Collective::allgather, all + 2, 1, all);
  } else if (action == "alltoallv") {
    require_arguments((2 * all) + 4);
    size_call(call, Collective::alltoall, (2 * all) + 2, 1, all);
  } else if (action == "reducescatter" && arguments_.size() > 1 &&
             std::ranges::count(arguments_.first(arguments_.size() - 1), "0") ==
                 std::ssize(arguments_) - 1) {
    // Of MPI_Reduce_scatter_block, SMPI writes as many zeros as a block has elements.
    call.collective = Collective::reduce_scatter;
    call.element_size = element_size(arguments_.size() - 1);
    const std::int64_t block = (std::ssize(arguments_) - 1) * type_size(arguments_.size() - 1);
    if (block > RecordedJob::most_bytes / size()) refuse("its vector has more than 4 TiB");
    call.amount = block * size();
  } else if (action == "reducescatter") {
    require_arguments(all + 2);
    size_call(call, Collective::reduce_scatter, all + 1, 0, all);
  } else if (action != "barrier") {
    return std::nullopt;
  }
  return call;
}

/// A scatter, a scatterv or a gatherv, as one message between the root and each other rank.
std::vector<NodeIndex> RankReader::start_star(bool gathers, bool has_counts) {
  const std::size_t place_of_root = has_counts ? size() + 1 : place_after_counts();
  if (has_counts) require_arguments(place_of_root + 3);
  const int hub = root(place_of_root);
  const auto message = [&](bool sends, int peer, std::size_t count) {
    return add_message(sends ? EventKind::send : EventKind::receive, peer, collective_tag,
                       sends ? bytes(count, place_of_root + 1) : 0);
  };
  if (rank_.number != hub) return {message(gathers, hub, 0)};
  std::vector<NodeIndex> messages;
  for (int i = 0; i < size(); ++i) {
    const int peer = communicator_->members[i];
    if (peer != hub) messages.push_back(message(!gathers, peer, has_counts ? i : 0));
  }
  return messages;
}

/// In each round, a rank sends its partial result twice as far.
void RankReader::scan() {
  const std::vector<int>& members = communicator_->members;
  const auto own = std::ranges::find(members, rank_.number) - members.begin();
  const std::int64_t length = bytes(0, 2);
  for (int distance = 1; distance < size(); distance *= 2) {
    std::vector<NodeIndex> round;
    if (const auto from = own - distance; from >= 0) {
      round.push_back(add_message(EventKind::receive, members[from], collective_tag, 0));
    }
    if (const auto to = own + distance; to < size()) {
      round.push_back(add_message(EventKind::send, members[to], collective_tag, length));
    }
    wait_for(round);
  }
}

std::optional<std::vector<NodeIndex>> RankReader::start_collective(std::string_view action) {
  communicator_ = &program_->communicators.listed_by(noted_members_, rank_, line_);
  if (!has_notes_ && program_->ranks > 1) {
    program_->doubts.insert(
        fmt::format("every collective is taken to span all ranks, which is wrong if the program "
                    "splits them. {}",
                    advice_on_notes));
  }
  if (is_one_of(action, {"scatter", "scatterv", "gatherv"})) {
    return start_star(action == "gatherv", action != "scatter");
  }
  if (action == "scan" || action == "exscan") {
    const NodeIndex before = last_;
    scan();
    return std::vector{std::exchange(last_, before)};
  }
  if (const std::optional<RecordedJob::Event> call = call_of(action))
    return std::vector{add(size() > 1 ? *call : RecordedJob::Event{})};
  return std::nullopt;
}

void RankReader::read(std::span<const std::string_view> words, std::uint32_t line) {
  const std::string action = lower_case(words[0]);
  arguments_ = words.subspan(1);
  line_ = line;
  has_ended_ = action == "finalize";
  if (is_one_of(action, {"init", "finalize", "location", "comm_size", "comm_split", "comm_dup"})) {
    return;
  }
  if (action == "compute" || action == "sleep") {
    compute(number(0, 0, 1e30) / (action == "sleep" ? 1 : program_->flops));
    return;
  }
  if (read_note(action)) return;
  read_call(action, words[0]);
  noted_members_.clear();
  noted_type_size_.reset();
}

void RankReader::read_call(const std::string& action, std::string_view as_written) {
  if (read_completion(action) || read_message(action)) return;
  const bool blocks = !action.starts_with('i');
  if (auto events = start_collective(std::string_view(action).substr(blocks ? 0 : 1))) {
    end(collectives, std::move(*events), blocks);
    return;
  }
  refuse(
      fmt::format("'{}' cannot be replayed; messages, collectives and waits can, but not "
                  "persistent requests, one-sided calls or I/O",
                  as_written.substr(0, 40)));
}

RecordedJob::Rank RankReader::finish() {
  if (!has_ended_)
    refuse(fmt::format("rank {} ends without finalize; is the file cut off?", rank_.number));
  complete_oldest(0);
  return std::move(rank_);
}

}  // namespace collsim::smpi
