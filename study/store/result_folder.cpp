#include "study/store/result_folder.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <charconv>
#include <csignal>
#include <set>

#include "common/base/spool.hpp"
#include "common/results/json.hpp"
#include "study/store/files.hpp"

namespace collsim {
namespace {

namespace fs = std::filesystem;

// A line is {"check":"DIGEST","row":NUMBER,"of":"FINGERPRINT",...}. The digest is of all that
// follows its comma. Lines of format version 1 have no fingerprint.
constexpr std::string_view before_digest = R"({"check":")";
constexpr std::string_view before_number = R"("row":)";
constexpr std::string_view before_fingerprint = R"(,"of":")";
constexpr std::size_t digest_length = 16;
constexpr std::size_t checked_from = before_digest.size() + digest_length + 2;

bool has_its_checksum(std::string_view line) {
  if (line.ends_with('\r')) line.remove_suffix(1);
  return line.size() > checked_from + before_number.size() &&
         line.substr(before_digest.size(), digest_length) ==
             digest_of_text(line.substr(checked_from));
}

}  // namespace

ResultFolder::ResultFolder(Manifest manifest, Warn warn, Shard shard)
    : manifest_(std::move(manifest)),
      warn_(std::move(warn)),
      shard_(shard),
      places_(manifest_.rows) {
  // A limit on file sizes then gives an error like a full disk's.
  std::signal(SIGXFSZ, SIG_IGN);
  scan();
}

ResultFolder::~ResultFolder() {
  if (output_ >= 0) close(output_);
}

std::istream& ResultFolder::stream_of(std::size_t file, std::uint64_t offset) {
  constexpr int most_open = 200;
  std::ifstream& stream = files_[file].stream;
  if (!stream.is_open()) {
    if (++open_streams_ > most_open) {
      for (File& other : files_) other.stream = {};
      open_streams_ = 1;
    }
    stream.open(files_[file].path, std::ios::binary);
    if (!stream.is_open())
      throw std::system_error(errno, std::generic_category(), files_[file].path);
  }
  stream.clear();
  return stream.seekg(static_cast<std::streamoff>(offset));
}

void ResultFolder::scan() {
  // By age, so that a later try replaces a failed one.
  std::set<std::pair<fs::file_time_type, fs::path>> found;
  std::error_code no_rows_yet;
  for (const fs::directory_entry& entry :
       fs::directory_iterator(manifest_.folder / "rows", no_rows_yet)) {
    if (entry.path().extension() == ".jsonl") found.emplace(entry.last_write_time(), entry.path());
  }
  for (const auto& [time, path] : found) {
    const std::size_t file = std::ranges::find(files_, path, &File::path) - files_.begin();
    if (file == files_.size()) files_.push_back({path});
    const std::string name = path.filename();
    if (const std::size_t of = name.find("-of-"); of != std::string::npos) {
      latest_shard_count_ = std::max(1, std::atoi(name.c_str() + of + 4));
    }
    // NFS shows another machine's writes only to one who opens the file anew.
    files_[file].stream = {};
    std::istream& in = stream_of(file, files_[file].scanned);
    int damaged = 0;
    for (std::string line; std::getline(in, line) && !in.eof();)
      damaged += note(file, line) ? 0 : 1;
    if (damaged > 0 && warn_) {
      warn_(fmt::format("{}: {} damaged lines count as rows that have not run", path.string(),
                        damaged));
    }
  }
}

bool ResultFolder::note(std::size_t file, std::string_view line) {
  const std::uint64_t offset = files_[file].scanned;
  files_[file].scanned += line.size() + 1;
  if (!has_its_checksum(line)) return line.empty() || line == "\r";
  std::size_t row = places_.size();
  const std::string_view rest(
      std::from_chars(&line[checked_from + before_number.size()], &line.back(), row).ptr,
      &line.back());
  const std::string_view fingerprint = rest.starts_with(before_fingerprint)
                                           ? rest.substr(before_fingerprint.size(), digest_length)
                                           : "";
  if (fingerprint != manifest_.fingerprint) {
    throw InputError(
        files_[file].path.string(),
        "its rows are of another scenario, input file or version of collsim than this "
        "folder's; move it out, and repeat its shard with this folder's scenario.json");
  }
  if (row >= places_.size()) return false;
  if (has(row) && !places_[row].failed) return true;
  stored_rows_ += has(row) ? 0 : 1;
  places_[row] = {offset, file, line.find(R"("status":"failed")") != std::string_view::npos};
  return true;
}

bool ResultFolder::is_settled(std::size_t row, const Limits& limits) {
  if (!has(row) || !places_[row].failed || !manifest_.is_of_this_collsim()) return has(row);
  const std::string reason = get(row).row.reason;
  return reason == limits.time_reason() || reason == limits.memory_reason();
}

void ResultFolder::put(std::size_t row, SweptValues point, const std::string& encoded) {
  if (output_ < 0) {
    const fs::path path =
        manifest_.folder / "rows" /
        fmt::format("shard-{}-of-{}-{}.jsonl", shard_.index, shard_.count, unique_word());
    if (mkdir(path.parent_path().c_str(), 0777) != 0 && errno != EEXIST) cannot_write(path);
    output_ = open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (output_ < 0) cannot_write(path);
    own_file_ = files_.size();
    files_.push_back({path});
  }
  // A file keeps one name in all rows, though it may have moved since the first.
  for (auto& [key, value] : point) {
    const auto first = manifest_.first_paths.find(to_text(value));
    if (first != manifest_.first_paths.end() && std::holds_alternative<std::string>(value))
      value = first->second;
  }
  const std::string checked =
      fmt::format("{}{}{}{}\",{}", before_number, row, before_fingerprint, manifest_.fingerprint,
                  with_point(encoded, point).substr(1));
  const std::string line =
      fmt::format("{}{}\",{}", before_digest, digest_of_text(checked), checked);
  if (!write_all(output_, line + "\n")) cannot_write(files_[own_file_].path);
  note(own_file_, line);
  if (std::chrono::steady_clock::now() >= next_sync_) sync();
}

void ResultFolder::sync() {
  if (output_ >= 0 && fdatasync(output_) != 0) cannot_write(files_[own_file_].path);
  next_sync_ = std::chrono::steady_clock::now() + std::chrono::seconds(2);
}

Result ResultFolder::get(std::size_t row) {
  const Place place = places_[row];
  std::string line;
  std::getline(stream_of(place.file, place.offset), line);
  if (!has_its_checksum(line)) {
    throw RunError(fmt::format("'{}' changed while it was in use; repeat the command",
                               files_[place.file].path.string()));
  }
  try {
    return decode_result(line);
  } catch (const std::exception& error) {
    throw InputError(
        files_[place.file].path.string(),
        fmt::format("row {} is not collsim's ({}); remove its line", row, error.what()));
  }
}

}  // namespace collsim
