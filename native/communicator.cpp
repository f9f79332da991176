#include "native/communicator.hpp"

#include "native/execution/engine.hpp"

namespace collsim::native {
namespace {

/// A sliced call needs one plan for its slices and one for the rest.
constexpr int plans_of_a_call = 2;

std::shared_ptr<Engine> make_engine(MPI_Comm comm, const Options& options) {
  int between_groups = 0;
  if (comm != MPI_COMM_NULL) PMPI_Comm_test_inter(comm, &between_groups);
  if (comm == MPI_COMM_NULL || between_groups != 0) {
    throw InputError("collsim needs an intra-communicator");
  }
  if (options.cached_plans < plans_of_a_call) throw InputError("cached_plans must be at least 2");
  if (options.ranks_per_node < 0) throw InputError("ranks_per_node must not be negative");
  return std::make_shared<Engine>(comm, options);
}

bool allows_a_thread(const HostLink& link) {
  int threads = MPI_THREAD_SINGLE;
  PMPI_Query_thread(&threads);
  return !link.uses_mpi() || threads == MPI_THREAD_MULTIPLE;
}

}  // namespace

Persistent::Persistent(std::shared_ptr<Engine> engine, std::unique_ptr<Activity> activity)
    : engine_(std::move(engine)), activity_(std::move(activity)) {}

Persistent::Persistent(Persistent&& other) noexcept = default;

Persistent::~Persistent() {
  if (!activity_) return;
  Engine::Lock lock = engine_->lock();
  // After an error the call may never finish, and nothing will advance it again.
  if (std::uncaught_exceptions() == 0 && !engine_->has_failed()) engine_->wait(*activity_, lock);
  engine_->abandon(*activity_);
  engine_->backend.host().mpi().close_context(activity_->label().context);
  activity_.reset();
}

void Persistent::start() {
  const Engine::Lock lock = engine_->lock();
  if (activity_->active()) throw InputError("the request is still active; wait for it first");
  engine_->start(*activity_);
}

bool Persistent::test() {
  Engine::Lock lock = engine_->lock();
  if (activity_->active()) engine_->poll(lock);
  if (activity_->active()) return false;
  activity_->check_lengths();
  return true;
}

void Persistent::wait() {
  Engine::Lock lock = engine_->lock();
  engine_->wait(*activity_, lock);
  activity_->check_lengths();
}

Communicator::Communicator(MPI_Comm comm, const Options& options)
    : engine_(make_engine(comm, options)),
      background_progress_(options.background_progress &&
                           allows_a_thread(engine_->backend.host())) {}

int Communicator::rank() const {
  return engine_->backend.ranks().rank;
}

int Communicator::size() const {
  return engine_->backend.ranks().size;
}

int Communicator::nodes() const {
  return engine_->planner.nodes();
}

bool Communicator::crowded() const {
  return engine_->backend.ranks().crowded;
}

bool Communicator::has_failed() const {
  const Engine::Lock lock = engine_->lock();
  return engine_->has_failed();
}

void Communicator::use(std::string_view algorithm) {
  const Engine::Lock lock = engine_->lock();
  engine_->planner.use(algorithm.empty() ? std::nullopt : std::optional(Choice::parse(algorithm)));
  engine_->blocking.forget_plans();
}

void Communicator::follow(const Rules& rules) {
  const Engine::Lock lock = engine_->lock();
  engine_->planner.follow(rules);
  engine_->blocking.forget_plans();
}

const Choice* Communicator::rule_for(const Invocation& invocation) const {
  const Engine::Lock lock = engine_->lock();
  return engine_->planner.shape_of(invocation).rule;
}

std::optional<std::string> Communicator::refusal(const Invocation& invocation) const {
  const Engine::Lock lock = engine_->lock();
  return engine_->planner.refusal(Shape(invocation));
}

std::string Communicator::selection(const Invocation& invocation) const {
  const Engine::Lock lock = engine_->lock();
  Shape shape = engine_->planner.shape_of(invocation);
  shape.count = std::min(shape.count, engine_->planner.slice(shape));
  return engine_->planner.routine(shape).choice.text();
}

void Communicator::run(const Invocation& invocation) {
  Engine::Lock lock = engine_->lock();
  engine_->blocking.prepare(invocation, false);
  engine_->start(engine_->blocking);
  engine_->wait(engine_->blocking, lock);
  engine_->blocking.check_lengths();
}

Persistent Communicator::init(const Invocation& invocation) {
  // Not under the lock: a peer may need this rank's requests to advance before it comes here.
  const std::uint32_t context = ++last_context_;
  Backend& backend = engine_->backend;
  OwnedComm own;
  if (backend.host().uses_mpi()) own = OwnedComm::duplicate(backend.ranks().all.get());

  engine_->expect_requests();
  const Engine::Lock lock = engine_->lock();
  auto activity = std::make_unique<Activity>(backend, engine_->planner, context, plans_of_a_call);
  activity->prepare(invocation, true);
  backend.host().mpi().open_context(context, std::move(own));
  if (background_progress_) engine_->start_background_progress();
  return {engine_, std::move(activity)};
}

void Communicator::barrier() {
  if (!engine_->backend.host().uses_mpi()) {
    Engine::Lock lock = engine_->lock();
    engine_->meet_node(lock);
  } else {
    run({.collective = Collective::barrier});
  }
}

void Communicator::forget_device_memory() {
  {
    const Engine::Lock lock = engine_->lock();
    engine_->backend.devices().close_peers_memory();
  }
  PMPI_Barrier(engine_->backend.ranks().all.get());
  const Engine::Lock lock = engine_->lock();
  engine_->backend.devices().note_that_peers_closed();
}

Traffic Communicator::traffic() const {
  const Engine::Lock lock = engine_->lock();
  return engine_->backend.traffic();
}

std::size_t Communicator::cached_plans() const {
  return engine_->blocking.cached_plans();
}

}  // namespace collsim::native
