// A Chakra file is a series of protobuf messages, each behind its length: metadata, then nodes.

#include "sim/importers/traces/chakra_file.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include <protozero/pbf_reader.hpp>

#include "common/error.hpp"
#include "common/input/text_file.hpp"
#include "common/job/job.hpp"
#include "sim/importers/traces/rank_files.hpp"

namespace collsim::chakra {
namespace {

using protozero::pbf_reader;
using protozero::pbf_wire_type;

bool is_field(const pbf_reader& message, std::uint32_t number, pbf_wire_type type) {
  return message.tag() == number && message.wire_type() == type;
}
bool is_number(const pbf_reader& message, std::uint32_t number) {
  return is_field(message, number, pbf_wire_type::varint);
}
bool is_bytes(const pbf_reader& message, std::uint32_t number) {
  return is_field(message, number, pbf_wire_type::length_delimited);
}

/// Takes a field that is repeated, packed or not. Returns false if the message is at another.
bool take_numbers(pbf_reader& message, std::uint32_t number, std::vector<std::uint64_t>& into) {
  if (is_number(message, number)) {
    into.push_back(message.get_uint64());
  } else if (is_bytes(message, number)) {
    for (const std::uint64_t each : message.get_packed_uint64()) into.push_back(each);
  } else {
    return false;
  }
  return true;
}

struct Attribute {
  std::string name;
  /// Writers differ in the type of integer that they use.
  std::optional<std::int64_t> number;
  std::string text;
  std::vector<std::uint64_t> flags;
};

/// Skips a field that holds no integer.
std::optional<std::int64_t> take_integer(pbf_reader& message) {
  if (is_number(message, 15) || is_number(message, 17)) return message.get_sint64();
  if (message.wire_type() == pbf_wire_type::varint) return message.get_int64();
  if (is_field(message, 19, pbf_wire_type::fixed32)) return message.get_fixed32();
  if (is_field(message, 23, pbf_wire_type::fixed32)) return message.get_sfixed32();
  if (is_field(message, 21, pbf_wire_type::fixed64) ||
      is_field(message, 25, pbf_wire_type::fixed64)) {
    return message.get_sfixed64();
  }
  message.skip();
  return std::nullopt;
}

Attribute read_attribute(pbf_reader message) {
  Attribute attribute;
  while (message.next()) {
    if (is_bytes(message, 1)) {
      attribute.name = message.get_string();
    } else if (is_bytes(message, 29)) {
      attribute.text = message.get_string();
    } else if (is_bytes(message, 28)) {
      for (pbf_reader list = message.get_message(); list.next();) {
        if (!take_numbers(list, 1, attribute.flags)) list.skip();
      }
    } else if (const std::optional<std::int64_t> number = take_integer(message)) {
      attribute.number = number;
    }
  }
  return attribute;
}

void add_attribute(Node& node, const Attribute& attribute) {
  const auto& [name, number, text, flags] = attribute;
  if (name == "is_cpu_op") node.is_cpu_op = number.value_or(0) != 0;
  if (name == "comm_type") node.comm_type = number.value_or(0);
  if (name == "comm_size") node.comm_size = number.value_or(0);
  if (name == "comm_src") node.comm_src = number.value_or(0);
  if (name == "comm_dst") node.comm_dst = number.value_or(0);
  if (name == "comm_tag") node.comm_tag = number.value_or(0);
  if (name == "pg_name") node.pg_name = number ? std::to_string(*number) : text;
  if (name == "num_ops") node.has_num_ops = number.value_or(0) > 0;
  if (name == "involved_dim") node.skips_a_dimension = std::ranges::count(flags, 0) > 0;
}

std::optional<std::vector<int>> ranks_in(const nlohmann::json& list) {
  if (!list.is_array()) return std::nullopt;
  std::vector<int> ranks;
  for (const nlohmann::json& rank : list) {
    if (!rank.is_number_unsigned() || rank.get<std::uint64_t>() >= max_ranks) return std::nullopt;
    ranks.push_back(rank.get<int>());
  }
  return ranks;
}

/// PyTorch's converter writes the groups as JSON inside Python's ['...'].
void add_groups(RankFile& file, pbf_reader inputs) {
  if (!inputs.next(1, pbf_wire_type::length_delimited)) return;
  const std::string values = inputs.get_string();
  if (values.size() < 4) return;
  const auto groups = nlohmann::json::parse(values.substr(2, values.size() - 4), nullptr, false);
  if (!groups.is_array()) return;
  for (const nlohmann::json& group : groups) {
    if (!group.contains("pg_name") || !group["pg_name"].is_string() || !group.contains("ranks")) {
      continue;
    }
    if (const auto ranks = ranks_in(group["ranks"])) {
      file.groups[group["pg_name"].get<std::string>()] = *ranks;
    }
    for (const char* key : {"group_size", "pg_size"}) {
      if (!group.contains(key) || !group[key].is_number_unsigned()) continue;
      file.world_size = std::max(file.world_size, group[key].get<std::int64_t>());
    }
  }
}

void add_node(RankFile& file, pbf_reader message) {
  Node& node = file.nodes.emplace_back();
  pbf_reader inputs;
  while (message.next()) {
    if (is_number(message, 1)) {
      node.id = message.get_uint64();
    } else if (is_number(message, 3)) {
      node.type = static_cast<Node::Type>(std::min<std::uint64_t>(message.get_uint64(), 255));
    } else if (is_number(message, 7)) {
      node.duration_us = message.get_uint64();
    } else if (is_bytes(message, 8)) {
      inputs = message.get_message();
    } else if (is_bytes(message, 10)) {
      add_attribute(node, read_attribute(message.get_message()));
    } else if (!take_numbers(message, 5, node.data_deps)) {
      message.skip();
    }
  }
  if (node.type == Node::Type::metadata) add_groups(file, inputs);
}

}  // namespace

RankFile RankFile::read(const std::string& file) {
  constexpr std::size_t most_nodes = 20'000'000;
  const std::string bytes = unpacked_bytes(file);
  const char* const end = bytes.data() + bytes.size();
  RankFile contents;
  std::size_t records = 0;
  for (const char* at = bytes.data(); at < end; ++records) {
    try {
      const std::uint64_t length = protozero::decode_varint(&at, end);
      if (std::cmp_greater(length, end - at)) throw protozero::end_of_buffer_exception();
      if (records > 0) add_node(contents, pbf_reader(at, length));
      at += length;
    } catch (const protozero::exception&) {
      throw InputError(file, fmt::format("it is cut off or damaged in record {}, at byte {}",
                                         records + 1, at - bytes.data()));
    }
    if (records > most_nodes) {
      throw InputError(file, fmt::format("it has more than {} nodes; record less", most_nodes));
    }
  }
  if (contents.nodes.empty()) throw InputError(file, "it has no node; is it cut off?");
  return contents;
}

Groups read_groups(const std::string& file) {
  const auto json = nlohmann::json::parse(InputFile{file, 256}.text(), nullptr, false);
  const std::string form = R"(write JSON such as {"1": [0, 1], "2": [2, 3]})";
  if (!json.is_object()) throw InputError(file, "these are no groups; " + form);
  Groups groups;
  for (const auto& [name, list] : json.items()) {
    const std::optional<std::vector<int>> ranks = ranks_in(list);
    if (!ranks) throw InputError(file, fmt::format("group '{}' lists no ranks; {}", name, form));
    groups[name] = *ranks;
  }
  return groups;
}

}  // namespace collsim::chakra
