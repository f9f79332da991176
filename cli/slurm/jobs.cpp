#include "cli/slurm/jobs.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <map>
#include <set>
#include <sstream>

#include "cli/slurm/client.hpp"
#include "common/base/text.hpp"
#include "common/error.hpp"
#include "study/store/files.hpp"

namespace collsim::slurm {
namespace {

struct Note {
  std::filesystem::path file;
  std::string id{};
  uid_t user = 0;
  int shard_count = 0;
  int first_shard = 0;
  /// Empty for the local one.
  std::string cluster{};
};

constexpr const char* note_extension = ".job";

std::vector<Note> notes_in(const std::filesystem::path& folder) {
  std::vector<Note> notes;
  if (!std::filesystem::exists(folder)) return notes;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (entry.path().extension() != note_extension) continue;
    Note note{entry.path()};
    std::ifstream in(note.file);
    in >> note.id >> note.user >> note.shard_count >> note.first_shard;
    if (!in || note.shard_count < 1) continue;
    in >> note.cluster;
    notes.push_back(note);
  }
  std::ranges::sort(notes, {}, &Note::first_shard);
  return notes;
}

/// By job, the indices of the tasks that wait or run. A plain job's is 0.
using Queue = std::map<std::string, std::set<int>>;

Queue queue_of(uid_t user, const std::string& cluster) {
  // These are the user's filters for squeue, and would hide jobs.
  for (const char* filter : {"ACCOUNT", "LICENSES", "NAMES", "PARTITION", "QOS", "STATES"})
    unsetenv(fmt::format("SQUEUE_{}", filter).c_str());
  // Asking by id would fail for a job that Slurm has forgotten.
  std::vector<std::string> words{"squeue",  "--noheader",        "--all",
                                 "--array", "--format=%F %K %T", fmt::format("--user={}", user)};
  if (!cluster.empty()) words.push_back("--clusters=" + cluster);
  const std::optional<std::string> answer = ask(words);
  if (!answer) {
    throw RunError(
        "squeue does not tell which shards are still queued; run the same command once it does");
  }
  Queue queue;
  std::istringstream lines(*answer);
  for (std::string line; std::getline(lines, line);) {
    const std::vector<std::string> cells = split(line, ' ');
    if (cells.size() != 3) continue;
    std::set<int>& tasks = queue[cells[0]];
    if (cells[2] != "COMPLETING") tasks.insert(is_numeral(cells[1]) ? std::stoi(cells[1]) : 0);
  }
  return queue;
}

}  // namespace

std::string Jobs::submit(std::vector<std::string> sbatch, int shard_count, int first_shard) {
  // The last line is "ID" or "ID;CLUSTER". A site's wrapper may print others before it.
  const std::string answer(trim(ask(std::move(sbatch)).value_or("")));
  const std::string line = answer.substr(answer.rfind('\n') + 1);
  std::string id = line.substr(0, line.find(';'));
  if (!is_numeral(id)) throw RunError("sbatch did not take the job; --sbatch passes it options");
  const std::string cluster = line.substr(std::min(line.size(), id.size() + 1));
  write_whole_file(
      folder_ / fmt::format("{}-{}{}", id, unique_word(), note_extension),
      fmt::format("{} {} {} {} {}\n", id, getuid(), shard_count, first_shard, cluster));
  return id;
}

std::vector<QueuedJob> Jobs::queued() {
  std::map<std::pair<uid_t, std::string>, Queue> queues;
  std::vector<QueuedJob> jobs;
  for (const Note& note : notes_in(folder_)) {
    const auto [queue, is_new] = queues.try_emplace({note.user, note.cluster});
    if (is_new) queue->second = queue_of(note.user, note.cluster);
    const auto tasks = queue->second.find(note.id);
    if (tasks == queue->second.end()) {
      std::error_code left_for_its_owner;
      std::filesystem::remove(note.file, left_for_its_owner);
      continue;
    }
    jobs.push_back({note.id, note.shard_count});
    for (const int task : tasks->second) jobs.back().shards.push_back(note.first_shard + task);
  }
  return jobs;
}

}  // namespace collsim::slurm
