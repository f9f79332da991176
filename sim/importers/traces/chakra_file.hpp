#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace collsim::chakra {

/// One message of Chakra's et_def.proto, with the attributes that a replay needs.
struct Node {
  enum class Type : std::uint8_t {
    invalid,
    metadata,
    load,
    store,
    compute,
    send,
    receive,
    collective
  };

  std::uint64_t id = 0;
  Type type = Type::invalid;
  std::vector<std::uint64_t> data_deps;
  std::uint64_t duration_us = 0;
  bool is_cpu_op = false;
  std::optional<std::int64_t> comm_type;
  std::optional<std::int64_t> comm_size;
  std::optional<std::int64_t> comm_src;
  std::optional<std::int64_t> comm_dst;
  std::int64_t comm_tag = 0;
  std::string pg_name;
  bool has_num_ops = false;
  /// Its `involved_dim` leaves out a dimension of the network.
  bool skips_a_dimension = false;
};

/// Ranks by the name of their group. An empty list stands for all.
using Groups = std::map<std::string, std::vector<int>>;

/// One rank's execution trace.
struct RankFile {
  /// Throws an InputError.
  static RankFile read(const std::string& file);

  std::vector<Node> nodes;
  /// From its metadata.
  Groups groups;
  std::int64_t world_size = 0;
};

/// ASTRA-sim's JSON file of communicator groups. Throws an InputError.
Groups read_groups(const std::string& file);

}  // namespace collsim::chakra
