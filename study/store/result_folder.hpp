#pragma once

#include <chrono>
#include <deque>
#include <fstream>

#include "study/store/manifest.hpp"

namespace collsim {

/// Receives a warning. It may be empty.
using Warn = std::function<void(const std::string&)>;

/// The rows in a folder of results. Each run appends to a file of its own, so runs need no locks,
/// which network file systems cannot be trusted with. A row is a line with a checksum: a torn or
/// damaged one is a row that has not run.
class ResultFolder final : public RowStore {
 public:
  /// `shard` goes into the name of this run's file.
  explicit ResultFolder(Manifest manifest, Warn warn = {}, Shard shard = {});
  ~ResultFolder() override;

  const Manifest& manifest() const { return manifest_; }
  /// Takes in what other runs have added.
  void scan();
  bool has(std::size_t row) const { return places_[row].file != Place::nowhere; }
  std::size_t stored_rows() const { return stored_rows_; }
  /// How many shards the latest run split the sweep into.
  int latest_shard_count() const { return latest_shard_count_; }
  /// Makes sure that this run's rows are on the disk.
  void sync();

  /// A failed row is tried again, unless it passed one of exactly these limits.
  bool is_settled(std::size_t row, const Limits& limits) override;
  void put(std::size_t row, SweptValues point, const std::string& encoded) override;
  /// With its point, in which values that have a unit are text.
  Result get(std::size_t row) override;

 private:
  struct Place {
    static constexpr std::uint32_t nowhere = (1U << 23) - 1;
    std::uint64_t offset : 40 = 0;
    std::uint64_t file : 23 = nowhere;
    bool failed : 1 = false;
  };
  struct File {
    std::filesystem::path path;
    std::uint64_t scanned = 0;
    std::ifstream stream{};
  };

  std::istream& stream_of(std::size_t file, std::uint64_t offset);
  /// Notes the line that comes next in the file. Returns false if it is damaged, and throws an
  /// InputError if it is of another scenario.
  bool note(std::size_t file, std::string_view line);

  Manifest manifest_;
  Warn warn_;
  Shard shard_;
  std::vector<Place> places_;
  std::deque<File> files_;
  std::size_t stored_rows_ = 0;
  int open_streams_ = 0;
  int latest_shard_count_ = 1;
  int output_ = -1;
  std::size_t own_file_ = 0;
  std::chrono::steady_clock::time_point next_sync_;
};

}  // namespace collsim
