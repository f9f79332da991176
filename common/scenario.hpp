#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "common/config/settings.hpp"

namespace collsim {

/// A key with several values.
struct Axis {
  std::string key;
  std::vector<Assignment> values;
  /// It varies together with the axis before it, and has as many values.
  bool follows = false;
};

/// A scenario after `extends` and overrides: the keys that were written, each with one value or
/// several. A later assignment to a key replaces an earlier one, swept or not.
class Scenario {
 public:
  static constexpr std::int64_t format_version = 1;
  static constexpr std::size_t max_rows = 1'000'000;

  explicit Scenario(Origin source);

  void assign(const std::string& key, Assignment assignment);
  /// Sweeps the key. For a key that gives rows of its own (ListUse::rows), sets its list.
  void sweep(Axis axis);
  /// Sweeps the keys in step: a point has the first value of each, or the second, and so on.
  void sweep_together(std::vector<Axis> axes);
  /// Forgets every key of a section.
  void clear(const std::string& section);
  /// Gives the entry that the key lies in, such as `jobs.eval`, the next place in its section
  /// unless it has one. Returns the place, or 0 for a key outside of any entry.
  int mention(const std::string& key);

  const Origin& source() const { return source_; }
  /// Such as `jobs.eval` and `faults.0`, in the order in which they were first written.
  std::vector<std::string> entries() const;
  /// Each key that names a file, once for each of its values.
  std::vector<std::pair<std::string, Assignment>> named_files() const;
  /// Gives each of those values another path.
  void rename_files(const std::function<std::string(const std::string&)>& new_path);
  const Settings& fixed() const { return fixed_; }
  const std::vector<Axis>& axes() const { return axes_; }
  /// The values of a ListUse::rows key, or its default. There are none where the default depends
  /// on the point, as that of job.algorithm does under a host.preset.
  std::vector<Assignment> list(const Declaration& declaration) const;
  /// The same at one point, where a key that varies together with others has one value.
  std::vector<Assignment> list(const Declaration& declaration, const Settings& point) const;

  /// Throws an InputError above max_rows.
  std::size_t point_count() const;
  /// The settings of one point of the cross product; the last axis varies fastest.
  Settings point(std::size_t index) const;
  /// The swept keys, with their values at that point.
  std::vector<std::pair<std::string, Value>> swept_values(std::size_t index) const;
  /// The fixed keys, and each default that is in effect at every point.
  Settings shared_settings() const;

 private:
  void forget(const std::string& key);
  void prepare(Axis& axis);
  /// Whether an option that is chosen at some point gives the key a default.
  bool is_implied(const std::string& key) const;

  Origin source_;
  std::map<std::string, int> places_of_entries_;
  int last_place_ = 0;
  Settings fixed_;
  std::vector<Axis> axes_;
  std::map<std::string, std::vector<Assignment>> lists_;
};

/// Reads a YAML file and the files it extends, then applies `key=value` overrides.
Scenario load_scenario(const std::filesystem::path& file,
                       const std::vector<std::string>& overrides = {});
/// A scenario made of overrides alone.
Scenario make_scenario(const std::vector<std::string>& overrides);

}  // namespace collsim
