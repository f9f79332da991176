#pragma once

#include <yaml-cpp/yaml.h>

#include <filesystem>
#include <string>
#include <vector>

#include "common/error.hpp"
#include "common/input/yaml_limits.hpp"

namespace collsim {

/// A parsed YAML document, from a file or a command-line word, that can say where a node stands.
class YamlSource {
 public:
  struct Entry {
    std::string key;  ///< canonical
    Origin origin;
    YAML::Node value;
  };

  /// `referrer` is where the file was named, for the error when it cannot be read.
  static YamlSource from_file(const std::filesystem::path& file, const Origin& referrer,
                              const YamlLimits& limits = {});
  static YamlSource from_argument(const std::string& text, const Origin& origin);

  const YAML::Node& root() const { return root_; }
  Origin origin(const YAML::Node& node) const { return origin(node.Mark()); }

  /// A map's entries with merge keys (`<<`) resolved. Refuses a repeated key.
  std::vector<Entry> entries(const YAML::Node& map) const;

 private:
  YamlSource(const std::string& text, Origin name, bool has_lines, const YamlLimits& limits);
  Origin origin(const YAML::Mark& mark) const;
  void collect(const YAML::Node& map, std::vector<Entry>& result) const;

  Origin name_;
  bool has_lines_;
  YAML::Node root_;
};

}  // namespace collsim
