#include "common/input/yaml_scalar.hpp"

#include <yaml-cpp/emitter.h>

namespace collsim {

std::string yaml_scalar(const std::string& text) {
  YAML::Emitter list;
  list << YAML::Flow << YAML::BeginSeq << text << YAML::EndSeq;
  return {list.c_str() + 1, list.size() - 2};
}

}  // namespace collsim
