#include "sim/importers/traces/rank_files.hpp"

#include <fmt/format.h>
#define ZLIB_CONST
#include <zlib.h>

#include <filesystem>
#include <fstream>

#include "common/error.hpp"
#include "common/input/text_file.hpp"
#include "topologies/hostlist.hpp"

namespace collsim {
namespace {

constexpr std::size_t most_unpacked_mib = 4095;

std::string gunzip(const std::string& path, const std::string& packed) {
  z_stream stream{};
  constexpr int gzip_header = 16;
  if (inflateInit2(&stream, MAX_WBITS + gzip_header) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, int (*)(z_stream*)> closer(&stream, inflateEnd);
  stream.next_in = reinterpret_cast<const Bytef*>(packed.data());
  stream.avail_in = packed.size();
  std::string bytes;
  std::vector<Bytef> piece(1 << 16);
  for (int status = Z_OK; status != Z_STREAM_END || stream.avail_in > 0;) {
    // A gzip file may be several, one after another.
    if (status == Z_STREAM_END) inflateReset(&stream);
    stream.next_out = piece.data();
    stream.avail_out = piece.size();
    status = inflate(&stream, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END) {
      throw InputError(path, fmt::format("the gzip file is {}; copy it again",
                                         status == Z_BUF_ERROR ? "cut off" : "damaged"));
    }
    bytes.append(reinterpret_cast<const char*>(piece.data()), piece.size() - stream.avail_out);
    if (bytes.size() > most_unpacked_mib << 20) {
      throw InputError(path, "it unpacks to more than the limit of 4 GiB; record fewer steps");
    }
  }
  return bytes;
}

}  // namespace

std::vector<std::string> rank_files(const std::string& path,
                                    bool (*is_one)(std::string_view name)) {
  namespace fs = std::filesystem;
  std::error_code error;
  const bool is_folder = fs::is_directory(path, error);
  const std::string name = fs::path(path).filename();
  if (!is_folder && fs::exists(path, error)) {
    if (fs::is_regular_file(path, error) && is_one(name)) return {path};
    return {};
  }
  std::vector<std::string> files;
  for (const fs::directory_entry& entry :
       fs::directory_iterator(is_folder ? fs::path(path) : fs::path(path).parent_path(), error)) {
    const std::string own = entry.path().filename();
    if (own.starts_with('.') || (!is_folder && !own.starts_with(name))) continue;
    if (is_one(own) && entry.is_regular_file(error)) files.push_back(entry.path());
  }
  std::ranges::sort(files, in_natural_order);
  return files;
}

std::string start_of_file(const std::string& path) {
  if (std::error_code error; !std::filesystem::is_regular_file(path, error)) return "";
  std::string start(4096, '\0');
  std::ifstream stream(path, std::ios::binary);
  start.resize(stream.read(start.data(), std::ssize(start)).gcount());
  if (start.starts_with("\xef\xbb\xbf")) start.erase(0, 3);
  return start;
}

std::string unpacked_bytes(const std::string& path) {
  std::string bytes = InputFile{path, most_unpacked_mib}.bytes();
  if (bytes.starts_with("\x1f\x8b")) return gunzip(path, bytes);
  return bytes;
}

}  // namespace collsim
