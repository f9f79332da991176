// Chakra's execution traces, run as ASTRA-sim runs them: a rank does one thing on its CPU, one
// computation on its GPU and one collective at a time.

#include <fmt/format.h>

#include <charconv>
#include <queue>
#include <unordered_map>

#include "common/config/file_key.hpp"
#include "sim/importers/traces/chakra_file.hpp"
#include "sim/importers/traces/rank_files.hpp"
#include "sim/importers/traces/recorded_job.hpp"

namespace collsim::chakra {
namespace {

const FileKey groups_key{
    {.key = "job.trace_groups",
     .help = "For a Chakra trace: a JSON file that gives the ranks of each pg_name.",
     .when_absent = "those of its metadata"}};

enum Stream : std::uint8_t { cpu, gpu, communication };

/// The two parts of NAME.RANK.et.
std::pair<std::string_view, int> parts_of(std::string_view name) {
  name = name.substr(0, name.rfind(".et"));
  const std::size_t digits = name.find_last_not_of("0123456789") + 1;
  int rank = 0;
  std::from_chars(name.data() + digits, name.data() + name.size(), rank);
  return {name.substr(0, digits), rank};
}

std::vector<std::string> traces_at(const std::string& path) {
  std::vector<std::string> files = rank_files(path, [](std::string_view name) {
    return name.ends_with(".et") || name.ends_with(".et.gz");
  });
  // The prefix `ring` means ring.0.et, even beside a ring2.0.et.
  const auto is_other = [&](const std::string& file) { return !file.starts_with(path + "."); };
  if (!std::ranges::all_of(files, is_other)) std::erase_if(files, is_other);
  return files;
}

/// The nodes in the order of the file, except that each follows what it depends on. Those of a
/// cycle come last. `followers` gets, for each node, those that depend on it.
std::vector<NodeIndex> running_order(const std::string& file, const std::vector<Node>& nodes,
                                     std::vector<std::vector<NodeIndex>>& followers) {
  std::unordered_map<std::uint64_t, NodeIndex> by_id;
  for (NodeIndex index = 0; index < nodes.size(); ++index) {
    if (by_id.try_emplace(nodes[index].id, index).second) continue;
    throw InputError(file, fmt::format("two nodes have the id {}", nodes[index].id));
  }
  followers.assign(nodes.size(), {});
  std::vector<std::size_t> needs(nodes.size());
  std::priority_queue<NodeIndex, std::vector<NodeIndex>, std::greater<>> ready;
  for (NodeIndex index = 0; index < nodes.size(); ++index) {
    for (const std::uint64_t id : nodes[index].data_deps) {
      const auto found = by_id.find(id);
      if (found == by_id.end()) {
        throw InputError(file, fmt::format("node {} depends on node {}, which is not in the file; "
                                           "is it cut off?",
                                           nodes[index].id, id));
      }
      followers[found->second].push_back(index);
    }
    needs[index] = nodes[index].data_deps.size();
    if (needs[index] == 0) ready.push(index);
  }
  std::vector<NodeIndex> order;
  while (!ready.empty()) {
    order.push_back(ready.top());
    ready.pop();
    for (const NodeIndex follower : followers[order.back()]) {
      if (--needs[follower] == 0) ready.push(follower);
    }
  }
  for (NodeIndex index = 0; index < nodes.size(); ++index) {
    if (needs[index] > 0) order.push_back(index);
  }
  return order;
}

class TraceSet {
 public:
  TraceSet(std::string path, const Settings& settings)
      : path_(std::move(path)), settings_(&settings) {
    if (settings.find(groups_key)) listed_groups_ = read_groups(groups_key.existing_in(settings));
  }

  TraceFile read(const std::vector<std::string>& files) {
    std::int64_t highest = 0;
    for (const std::string& file : files) {
      const auto [name, rank] = parts_of(file);
      if (name != parts_of(files[0]).first) {
        throw InputError(path_, fmt::format("there are several traces, such as {} and {}; give the "
                                            "start of the names of one",
                                            files[0], file));
      }
      highest = std::max<std::int64_t>(highest, rank);
    }
    std::size_t nodes = 0;
    for (const std::string& file : files) {
      const RankFile contents = RankFile::read(file);
      if (!recording_) begin(contents, highest);
      add_rank(file, contents);
      nodes += contents.nodes.size();
    }
    TraceFile trace = recording_->finish();
    trace.summary = fmt::format("Chakra trace of {}", counted(nodes, "node"));
    for (const auto& [what, count] : doubts_) {
      trace.warnings.push_back(fmt::format("{}: {} {}", path_, counted(count, "node"), what));
    }
    return trace;
  }

 private:
  void begin(const RankFile& first, std::int64_t highest_rank) {
    std::int64_t size =
        std::max({highest_rank + 1, first.world_size, settings_->find(keys::ranks).value_or(0)});
    for (const Groups* groups : {&first.groups, &std::as_const(listed_groups_)}) {
      for (const auto& [name, ranks] : *groups) {
        for (const int rank : ranks) size = std::max<std::int64_t>(size, rank + 1);
      }
    }
    if (size == 1) {
      throw InputError(path_,
                       "this is one rank, and it does not say of how many; give the folder or the "
                       "start of the files' names, or job.ranks");
    }
    if (size > max_ranks) throw InputError(path_, fmt::format("it has over {} ranks", max_ranks));
    recording_ = std::make_unique<RecordedJob>(path_, size, ": node ");
    recording_->stream_of_calls = communication;
  }

  void add_rank(const std::string& file, const RankFile& contents) {
    RecordedJob::Rank rank{parts_of(file).second, file};
    groups_ = {{"", RecordedJob::everyone}, {"0", RecordedJob::everyone}};
    std::vector<std::vector<NodeIndex>> followers;
    std::vector<NodeIndex> events(contents.nodes.size());
    for (const NodeIndex index : running_order(file, contents.nodes, followers)) {
      RecordedJob::Event event = event_of(contents.nodes[index], contents, rank);
      event.place = static_cast<std::uint32_t>(contents.nodes[index].id);
      events[index] = rank.add(event);
      if (event.kind != RecordedJob::Kind::receive) continue;
      // ASTRA-sim's sends never wait for their receives, and traces rely on that. So a receive is
      // posted at the start, and only its end follows its dependencies.
      const NodeIndex posted = std::exchange(events[index], rank.add({.place = event.place}));
      rank.order(posted, events[index]);
    }
    for (NodeIndex index = 0; index < events.size(); ++index) {
      for (const NodeIndex follower : followers[index]) rank.order(events[index], events[follower]);
    }
    recording_->add(std::move(rank));
  }

  [[noreturn]] static void refuse(const RecordedJob::Rank& rank, const Node& node,
                                  const std::string& cause) {
    throw InputError(fmt::format("{}: node {}", rank.file, node.id), cause);
  }

  static RecordedJob::Event as_recorded(const Node& node, const RecordedJob::Rank& rank,
                                        Stream stream) {
    if (static_cast<double>(node.duration_us) > RecordedJob::most_seconds * 1e6) {
      refuse(rank, node, "it lasts more than a day; is the file damaged?");
    }
    if (node.duration_us == 0) return {};
    return {.kind = RecordedJob::Kind::compute,
            .on_cpu = stream == cpu,
            .stream = stream,
            .amount = Time::from_us(static_cast<std::int64_t>(node.duration_us)).ps};
  }

  RecordedJob::Event event_of(const Node& node, const RankFile& file,
                              const RecordedJob::Rank& rank) {
    using enum Node::Type;
    if (node.type > collective) refuse(rank, node, "its type is none of Chakra's");
    if (node.type == invalid || node.type == metadata) return {};
    // A converted trace gives the type of a collective to the CPU's call of it too.
    if (node.type <= compute || (node.is_cpu_op && !node.comm_size)) {
      if (node.has_num_ops && node.duration_us == 0 && node.type == compute) {
        ++doubts_["with num_ops and no duration_micros: no time is charged for them"];
      }
      return as_recorded(node, rank, node.is_cpu_op ? cpu : gpu);
    }
    std::optional<RecordedJob::Event> event;
    if (node.comm_size) {
      if (*node.comm_size < 0 || *node.comm_size > RecordedJob::most_bytes) {
        refuse(rank, node, "its comm_size is not from 0 to 4 TiB");
      }
      event = node.type == collective ? call_of(node, file, rank) : message_of(node, rank);
    } else if (node.type == collective && node.comm_type == 9) {
      event = call_of(node, file, rank);
    }
    if (event) return *event;
    ++doubts_
        ["of communication without a size or a peer, or of a scatter: no fabric changes "
         "their recorded time"];
    return as_recorded(node, rank, communication);
  }

  std::optional<RecordedJob::Event> message_of(const Node& node,
                                               const RecordedJob::Rank& rank) const {
    const bool sends = node.type == Node::Type::send;
    const std::optional<std::int64_t> peer = sends ? node.comm_dst : node.comm_src;
    if (!peer) return std::nullopt;
    if (*peer < 0 || *peer >= recording_->world_size) {
      refuse(rank, node,
             fmt::format("its peer is rank {}, and the trace has {}; is that rank's file missing?",
                         *peer, counted(recording_->world_size, "rank")));
    }
    return RecordedJob::Event{.kind = sends ? RecordedJob::Kind::send : RecordedJob::Kind::receive,
                              .stream = communication,
                              .amount = node.comm_size.value_or(0),
                              .peer = static_cast<int>(*peer),
                              .tag = static_cast<std::uint32_t>(node.comm_tag & INT32_MAX)};
  }

  int group_of(const Node& node, const RankFile& file, const RecordedJob::Rank& rank) {
    if (const auto known = groups_.find(node.pg_name); known != groups_.end()) return known->second;
    for (const Groups* groups : {&std::as_const(listed_groups_), &file.groups}) {
      if (const auto found = groups->find(node.pg_name); found != groups->end()) {
        return groups_[node.pg_name] = recording_->group_of(node.pg_name, found->second, rank);
      }
    }
    refuse(rank, node,
           fmt::format("nothing lists the ranks of its group '{}'; name a JSON file that does with "
                       "job.trace_groups",
                       node.pg_name));
  }

  std::optional<RecordedJob::Event> call_of(const Node& node, const RankFile& file,
                                            const RecordedJob::Rank& rank) {
    using enum Collective;
    constexpr std::array<std::optional<Collective>, 10> by_comm_type{
        allreduce, reduce,   allgather,      gather,         std::nullopt,
        broadcast, alltoall, reduce_scatter, reduce_scatter, barrier};
    const std::int64_t type = node.comm_type.value_or(0);
    if (type < 0 || type >= std::ssize(by_comm_type)) {
      refuse(rank, node, fmt::format("its comm_type, {}, is none of Chakra's", type));
    }
    const std::optional<Collective> collective = by_comm_type.at(type);
    if (!collective) return std::nullopt;
    if (node.skips_a_dimension) {
      ++doubts_["with an involved_dim, which has no effect: a call spans its whole group"];
    }
    const int group = group_of(node, file, rank);
    const std::int64_t size = collective == barrier ? 0 : node.comm_size.value_or(0);
    const bool gathers = collective == allgather || collective == gather;
    const std::int64_t shares = gathers ? std::ssize(recording_->groups[group]) : 1;
    if (size > RecordedJob::most_bytes / shares) refuse(rank, node, "it gathers more than 4 TiB");
    // The trace names no type, so a vector has floats if it can.
    return RecordedJob::Event{.kind = RecordedJob::Kind::collective,
                              .collective = *collective,
                              .element_size = static_cast<std::uint8_t>(size % 4 == 0 ? 4 : 1),
                              .amount = size * shares,
                              .group = group};
  }

  std::string path_;
  const Settings* settings_;
  Groups listed_groups_;
  std::unique_ptr<RecordedJob> recording_;
  /// Of the rank that is being read.
  std::map<std::string, int> groups_;
  /// How many nodes each warning is about.
  std::map<std::string, std::size_t> doubts_;
};

TraceFile read_traces(const std::string& path, const Settings& settings) {
  return TraceSet(path, settings).read(traces_at(path));
}

const Registered<TraceFormat> format{
    {.name = "chakra",
     .help = "Chakra's execution traces, as ASTRA-sim takes them: NAME.RANK.et.",
     .files_at = traces_at,
     .read = read_traces,
     .reads = {&groups_key}}};

}  // namespace
}  // namespace collsim::chakra
