#include "common/input/yaml_source.hpp"

#include <fmt/format.h>

#include <map>
#include <set>

#include "common/base/text.hpp"
#include "common/input/text_file.hpp"
#include "common/input/yaml_limits.hpp"

namespace collsim {
namespace {

std::string_view likely_fix(const std::string& text) {
  const auto a_line_starts_with = [&text](const std::string& start) {
    return text.starts_with(start) || text.find('\n' + start) != std::string::npos;
  };
  if (a_line_starts_with("```")) return "remove the ``` lines, which are Markdown";
  if (a_line_starts_with("\t")) return "indent with spaces, not tabs";
  return "check brackets, quotes and the space after each colon, indent with spaces, not tabs, and "
         "start comments with #";
}

}  // namespace

YamlSource YamlSource::from_file(const std::filesystem::path& file, const Origin& referrer,
                                 const YamlLimits& limits) {
  std::string bytes;
  try {
    bytes = InputFile{file, limits.mib}.bytes();
  } catch (const InputError& error) {
    throw InputError(referrer, error.what());
  }
  // yaml-cpp finds the encoding and decodes it. Editing the bytes of a wide one would damage it.
  if (bytes.find('\0') == std::string::npos) bytes = with_plain_blanks(bytes);
  return {bytes, file.string(), true, limits};
}

YamlSource YamlSource::from_argument(const std::string& text, const Origin& origin) {
  return {text, origin, false, {}};
}

YamlSource::YamlSource(const std::string& text, Origin name, bool has_lines,
                       const YamlLimits& limits)
    : name_(std::move(name)), has_lines_(has_lines) {
  std::vector<YAML::Node> documents;
  try {
    limits.check(text);
    documents = YAML::LoadAll(text);
  } catch (const YamlLimits::Passed& error) {
    throw InputError(origin(error.mark), error.msg);
  } catch (const YAML::Exception& error) {
    throw InputError(origin(error.mark),
                     fmt::format("not valid YAML ({}); {}", error.msg, likely_fix(text)));
  }
  for (const YAML::Node& document : documents) {
    if (document.IsNull()) continue;
    if (!root_.IsNull()) {
      throw InputError(origin(document), "a second YAML document starts here; remove the '---'");
    }
    root_ = document;
  }
}

Origin YamlSource::origin(const YAML::Mark& mark) const {
  return has_lines_ && !mark.is_null() ? fmt::format("{}:{}", name_, mark.line + 1) : name_;
}

std::vector<YamlSource::Entry> YamlSource::entries(const YAML::Node& map) const {
  std::vector<Entry> all;
  collect(map, all);
  // A map's own keys were collected before the merged ones, and win.
  std::vector<Entry> result;
  std::set<std::string> seen;
  for (const Entry& entry : all) {
    if (seen.insert(entry.key).second) result.push_back(entry);
  }
  return result;
}

void YamlSource::collect(const YAML::Node& map, std::vector<Entry>& result) const {
  std::map<std::string, Origin> seen;
  std::vector<YAML::Node> merged;
  for (const auto& item : map) {
    const Origin where = origin(item.first);
    const std::string key = canonical_key(item.first.Scalar());
    if (key.empty()) throw InputError(where, "a key must be a plain name, such as 'hosts'");
    if (const auto [first, fresh] = seen.emplace(key, where); !fresh) {
      throw InputError(where, fmt::format("key '{}' is repeated (first at {}); keep one of them",
                                          key, first->second));
    }
    if (key != "<<") {
      result.push_back({key, where, item.second});
    } else if (item.second.IsSequence()) {
      for (const YAML::Node& other : item.second) merged.push_back(other);
    } else {
      merged.push_back(item.second);
    }
  }
  for (const YAML::Node& other : merged) {
    if (!other.IsMap()) throw InputError(origin(map), "'<<' takes a map, such as '<<: *name'");
    collect(other, result);
  }
}

}  // namespace collsim
