#include "study/store/validation_folder.hpp"

#include <nlohmann/json.hpp>

#include <fstream>

#include "study/store/files.hpp"
#include "study/store/manifest.hpp"

namespace collsim {

ValidationFolder::ValidationFolder(const std::filesystem::path& folder, std::string_view inputs)
    : file_(folder / Manifest::validation_name), digest_(digest_of_text(inputs)) {
  make_output_folder(folder);
  if (exists(folder / Manifest::file_name)) throw FolderInUse(folder, "they are a sweep's");
  if (!exists(file_)) return;
  const Json stored = Json::parse(std::ifstream(file_), nullptr, false);
  if (!stored.is_object() || stored.value("inputs", Json()) != digest_) {
    throw FolderInUse(folder, "its validation has other settings or measurements");
  }
}

void ValidationFolder::store(const std::string& title, const Record& summary,
                             const std::vector<Record>& points, const Remarks& remarks) const {
  store(title, records_json(summary, "points", points, remarks));
}

void ValidationFolder::store(const std::string& title, Json comparison) const {
  comparison["title"] = title;
  comparison["inputs"] = digest_;
  write_whole_file(file_, json_text(comparison, 2) + "\n");
}

}  // namespace collsim
