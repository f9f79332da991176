#include "sim/shortcuts/cell_programs.hpp"

#include "sim/shortcuts/dry_rank.hpp"

namespace collsim {

class CellPrograms::Follower final : public DryRank {
 public:
  explicit Follower(CellPrograms& all) : DryRank(all.seating_->context), all_(&all) {}

 private:
  void add(Kind kind, const Posting& posting) {
    const auto& kernel = posting.protocol->kernel;
    const int rail = kernel && kernel->rail >= 0 ? kernel->rail % all_->per_host_ : -1;
    all_->add({kind, posting.tag, posting.peer, rail, weight(), posting.span.count,
               kernel ? kernel->channels : 0},
              posting.protocol);
  }
  void start_send(OperationId id, const Posting& posting) override {
    all_->traffic.messages += weight() * messages_in(*posting.protocol, posting.span.count);
    all_->traffic.bytes += all_->script_->element_size * (weight() * posting.span.count);
    add(Kind::send, posting);
    complete(id);
  }
  void start_receive(OperationId id, const Posting& posting) override {
    add(Kind::receive, posting);
    complete(id);
  }
  void start_reduce(OperationId id, Span target, std::span<const Span> sources,
                    const Protocol& protocol) override {
    if (!protocol.kernel) {
      all_->add({Kind::work, 0, static_cast<int>(sources.size()), -1, weight(), target.count},
                nullptr);
    }
    complete(id);
  }
  bool takes_over(const Comm& comm, Collective collective, const Call& call) override {
    if (comm.size() == 1 || &comm.group() == all_->world_) return false;
    all_->run_part(comm, collective, call, weight());
    return true;
  }

  CellPrograms* all_;
};

CellPrograms::CellPrograms(const Seating& seating, const Script& script, const Group& world,
                           int hosts_per_cell)
    : seating_(&seating),
      script_(&script),
      world_(&world),
      per_host_(seating.host.ranks),
      per_cell_(per_host_ * hosts_per_cell) {
  followers_.push_back(std::make_unique<Follower>(*this));
  follow(0);
  peers.assign(ends.size() * (world.size() / per_cell_), -1);
  for (std::size_t end = 0; end < ends.size(); ++end) peers[end] = ends[end].peer;
}

CellPrograms::~CellPrograms() = default;

bool CellPrograms::is_like_first(int cell) {
  follow(cell);
  return !differs_;
}

void CellPrograms::follow(int cell) {
  cell_ = cell;
  next_ = next_part_ = 0;
  for (int index = 0; index < per_cell_ && !differs_; ++index) {
    rank_ = (cell * per_cell_) + index;
    elements_ = surplus_ = cut_sends_ = 0;
    followers_.front()->run(*script_, *world_, rank_);
    flush();
    if (cell == 0) ends_of_ranks_.push_back(next_);
    // Ranges of short blocks differ by more. Some are longer than the first cell's and some
    // shorter.
    constexpr Count parts = 64;
    differs_ = differs_ || !std::ranges::all_of(followers_, &DryRank::has_kept_count) ||
               next_ != ends_of_ranks_[index] || surplus_ > elements_ / parts;
  }
}

void CellPrograms::add(const Operation& operation, const Protocol* protocol) {
  if (open_.kind == operation.kind && open_.peer == operation.peer && open_.tag == operation.tag &&
      open_.weight == operation.weight && open_.rail == operation.rail) {
    open_.count += operation.count;
    ++open_.pieces;
    return;
  }
  flush();
  open_ = operation;
  if (cell_ != 0 || protocol == nullptr) return;
  const int nics = seating_->graph->layout().nics;
  const auto [source, destination] = seating_->context.interconnect->nics_of(
      {.from = rank_, .to = operation.peer, .size = {}, .protocol = protocol});
  open_nics_ = {(rank_ / per_host_ * nics) + (source % nics),
                (operation.peer % per_cell_ / per_host_ * nics) + (destination % nics)};
}

void CellPrograms::flush() {
  if (open_.kind == Kind::none) return;
  if (cell_ == 0) {
    record(open_);
  } else if (!differs_) {
    compare(open_);
  }
  open_.kind = Kind::none;
}

void CellPrograms::record(Operation operation) {
  if (operation.kind != Kind::work && !is_local(operation.peer)) {
    const bool is_send = operation.kind == Kind::send;
    const auto tag = static_cast<std::uint32_t>(operation.tag);
    const auto [entry, is_new] = end_of_[is_send ? 1 : 0].insert(
        is_send ? PairKey{rank_, operation.peer, tag} : PairKey{operation.peer, rank_, tag});
    if (is_new) {
      entry->value = static_cast<int>(ends.size());
      ends.push_back({rank_, operation.peer, operation.tag, is_send, open_nics_});
    }
    operation.end = entry->value;
    ends[operation.end].messages += operation.pieces * operation.weight;
  }
  operations_.push_back(operation);
  ++next_;
}

void CellPrograms::compare(const Operation& operation) {
  differs_ = next_ == operations_.size();
  if (differs_) return;
  Operation& first = operations_[next_++];
  const bool is_work = operation.kind == Kind::work;
  const bool is_remote = !is_work && !is_local(operation.peer);
  differs_ =
      first.kind != operation.kind || first.tag != operation.tag || first.rail != operation.rail ||
      first.weight != operation.weight || (first.end >= 0) != is_remote ||
      (is_work ? first.peer != operation.peer : (first.peer - operation.peer) % per_cell_ != 0);
  const auto shakes_hands = [this](const Operation& each) {
    return each.channels == 0 &&
           script_->element_size * each.count > seating_->host.costs.rendezvous;
  };
  differs_ = differs_ || first.channels != operation.channels ||
             (operation.kind == Kind::send && shakes_hands(first) != shakes_hands(operation));
  if (differs_) return;
  elements_ += first.count * first.weight;
  // Blocks differ by an element, which takes no time beside a message's latency.
  surplus_ += std::max<Count>(0, std::abs(first.count - operation.count) - 1) * first.weight;
  const int cuts = std::abs(operation.pieces - first.pieces);
  if (is_work) {
    first.other_pieces = std::max(first.other_pieces, cuts);
    cut_sends_ = 0;
  } else if (operation.kind == Kind::send) {
    first.other_pieces = std::max(first.other_pieces, cut_sends_ += cuts);
  }
  if (!is_remote) return;
  int& peer = peers[(cell_ * ends.size()) + first.end];
  differs_ = peer >= 0 && peer != operation.peer;
  peer = operation.peer;
}

auto CellPrograms::arguments_of(const Comm& comm, Collective collective, const Call& call) const
    -> std::optional<Arguments> {
  const Group& group = comm.group();
  bool is_host = group.size() == per_host_;
  for (int place = 0; place < per_host_ && is_host; ++place) {
    is_host = group.world_rank(place) == (cell_ * per_host_) + place;
  }
  if (per_cell_ > per_host_ || !DryRank::is_plain(comm) || call.peer_counts != nullptr ||
      (!is_host && &group != &world_->rail(rank_ % per_host_))) {
    return std::nullopt;
  }
  return Arguments{call.choice,
                   collective,
                   {call.count, call.input.count, call.output.count},
                   call.input.overlaps(call.output),
                   DryRank::tag_of(comm),
                   !is_host};
}

void CellPrograms::run_part(const Comm& comm, Collective collective, const Call& call,
                            Count weight) {
  flush();
  cut_sends_ = 0;
  if (differs_) return;
  const auto arguments =
      is_in_part_ || weight > 1 ? std::nullopt : arguments_of(comm, collective, call);
  Part* part = nullptr;
  if (arguments && cell_ != 0) {
    differs_ = next_part_ == parts_.size() || parts_[next_part_].first != next_;
    if (differs_) return;
    part = &parts_[next_part_++];
    if (skip_part(*part, *arguments)) return;
  }
  const std::size_t first = next_;
  const Traffic before = traffic;
  if (++depth_ == followers_.size()) followers_.push_back(std::make_unique<Follower>(*this));
  const bool was_in_part = std::exchange(is_in_part_, is_in_part_ || arguments);
  followers_[depth_]->run(comm, collective, call, weight);
  flush();
  is_in_part_ = was_in_part;
  --depth_;
  const Traffic added{traffic.messages - before.messages, traffic.bytes - before.bytes};
  if (part != nullptr) part->own_traffic = added;
  if (arguments && cell_ == 0) record_part(*arguments, first, added);
}

void CellPrograms::record_part(const Arguments& arguments, std::size_t first,
                               const Traffic& added) {
  Part& part = parts_.emplace_back(arguments, rank_, first, next_, added);
  part.twin = std::ranges::find(parts_, arguments, &Part::arguments) - parts_.begin();
  const Part& twin = parts_[part.twin];
  if (!arguments.is_along_rail || twin.end - twin.first != part.end - part.first) {
    part.twin = parts_.size() - 1;
    return;
  }
  for (std::size_t at = 0; at < part.end - part.first; ++at) {
    const int own = operations_[part.first + at].end;
    const int other = operations_[twin.first + at].end;
    if (own != other) part.twin_ends.emplace_back(other, own);
  }
  std::ranges::sort(part.twin_ends);
  part.twin_ends.erase(std::ranges::unique(part.twin_ends).begin(), part.twin_ends.end());
}

bool CellPrograms::skip_part(Part& part, const Arguments& arguments) {
  part.own_arguments = arguments;
  const Part& twin = parts_[part.twin];
  if (arguments.is_along_rail ? &twin == &part || twin.own_arguments != arguments
                              : part.arguments != arguments) {
    return false;
  }
  const Traffic& added = arguments.is_along_rail ? twin.own_traffic : part.traffic;
  traffic.messages += added.messages;
  traffic.bytes += added.bytes;
  int* of_host = peers.data() + (cell_ * ends.size());
  for (const auto& [other, own] : part.twin_ends) {
    of_host[own] = of_host[other] - twin.local_index + part.local_index;
  }
  next_ = part.end;
  return true;
}

Time CellPrograms::cost_of_cuts() const {
  std::vector<int> cuts;
  cuts.reserve(operations_.size());
  for (const Operation& operation : operations_) cuts.push_back(operation.other_pieces);
  for (const Part& part : parts_) {
    for (std::size_t at = 0; at < part.end - part.first; ++at) {
      cuts[part.first + at] = std::max(cuts[part.first + at], cuts[parts_[part.twin].first + at]);
    }
  }
  const HostCosts& costs = seating_->host.costs;
  Time most;
  std::size_t at = 0;
  for (const std::size_t end : ends_of_ranks_) {
    // A chain of waits may change host at every reduction, and so meet the worst of each step.
    Time sum;
    Time of_sends;
    for (; at < end; ++at) {
      const Operation& operation = operations_[at];
      const Count pieces = cuts[at] * operation.weight;
      if (operation.kind == Kind::send) {
        of_sends = std::max(of_sends, Time{pieces * (costs.post + costs.nic_gap).ps});
      } else if (operation.kind == Kind::work) {
        sum += std::exchange(of_sends, {}) + Time{pieces * costs.device.launch.ps};
      }
    }
    most = std::max(most, sum + of_sends);
  }
  return most;
}

}  // namespace collsim
