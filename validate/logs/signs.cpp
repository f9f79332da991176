#include "validate/logs/signs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "common/base/text.hpp"

namespace collsim::logs {
namespace {

/// What a symptom proves.
enum class Proof : std::uint8_t {
  nothing,   ///< any text may have it
  cause,     ///< why the run failed, if it did
  failure,   ///< that the run failed
  own_fault  ///< and that the host that it is about is at fault
};

/// Which host a symptom is about.
enum class Subject : std::uint8_t {
  reporter,
  unknown,  ///< every rank that waits for a lost one reports it
  named     ///< the word after the sign
};

struct Symptom {
  std::string_view sign;  ///< in lower case
  std::string_view cause;
  Proof proof;
  Subject subject = Subject::reporter;
};

/// Causes come before the errors that follow from them.
constexpr auto symptoms = std::to_array<Symptom>({
    {"error while loading shared libraries", "a library was missing; check LD_LIBRARY_PATH",
     Proof::failure},
    {"not enough slots", "mpirun had fewer slots than ranks", Proof::failure},
    {"uncorrectable ecc", "a GPU's memory failed", Proof::own_fault},
    {"uncorrectable nvlink", "an NVLink failed", Proof::own_fault},
    {"no cuda-capable device", "a host has lost its GPUs", Proof::own_fault},
    {"system not yet initialized", "a host's fabric manager is not running", Proof::own_fault},
    {"busy or unavailable", "a GPU was busy or unavailable", Proof::own_fault},
    {"driver version is insufficient", "the GPU driver is too old for this CUDA", Proof::own_fault},
    {"out of memory", "it ran out of memory; lower the largest size", Proof::cause},
    {"invalid device ordinal", "it asked for more GPUs than a node has", Proof::own_fault},
    {"invalid number of gpus", "it asked for more GPUs than a node has", Proof::failure},
    {"duplicate gpu detected", "two ranks were given the same GPU", Proof::failure},
    {"got completion from peer", "a network error", Proof::cause, Subject::unknown},
    {"got completion with error", "a network error", Proof::cause, Subject::unknown},
    {"got async", "a network error", Proof::cause},
    {"node failure on", "a node failed", Proof::own_fault, Subject::named},
    {"due to node failure", "a node failed", Proof::failure},
    {"ssh: connect to host", "the launcher could not reach a host", Proof::own_fault,
     Subject::named},
    {"unable to reliably start", "the launcher could not start on a host", Proof::failure},
    {"due to time limit", "the job reached its time limit", Proof::failure},
    {"test timeout", "a call hung", Proof::failure, Subject::unknown},
    {"command not found", "the program was not found", Proof::cause},
    {"unable to launch", "the launcher could not start the program", Proof::failure},
    {"segmentation fault", "it crashed", Proof::failure},
    {"test cuda failure", "a CUDA call failed", Proof::failure},
    {"test hip failure", "a HIP call failed", Proof::failure},
    {"closed by remote peer", "a rank on another host ended", Proof::cause, Subject::named},
    {"nccl warn", "NCCL could not set up or keep its connections", Proof::cause, Subject::unknown},
    {"there was a network error", "a network error, or another rank's end", Proof::failure,
     Subject::unknown},
    {"nccl failure", "NCCL failed; run again with NCCL_DEBUG=WARN", Proof::failure,
     Subject::unknown},
    {"cuda failure", "a CUDA call failed", Proof::cause},
    {"exited on signal", "a rank was killed", Proof::failure},
    {"exited with exit code", "a rank failed", Proof::failure},
    {"exited with non-zero status", "a rank failed", Proof::failure},
    {": test failure", "the test failed", Proof::failure, Subject::unknown},
    {"cancelled at", "the job was cancelled", Proof::failure, Subject::unknown},
    {"srun: error", "Slurm could not run it", Proof::cause, Subject::unknown},
    {"no such file", "a file or the program was not found", Proof::nothing},
    {"error", "the run failed", Proof::nothing, Subject::unknown},
});

/// Empty where the line does not tell.
std::string host_meant_by(const Symptom& symptom, const Line& line) {
  if (symptom.subject != Subject::named) return host_of(line);
  const std::size_t end = lower_case(line.text).find(symptom.sign) + symptom.sign.size();
  const Words rest = words_of(line.text.substr(end));
  // NCCL adds the port, as in node2<4711>.
  return rest.empty() ? "" : quote_of(rest[0].substr(0, rest[0].find_first_of("<:,")));
}

Sign sign_of(Sign::Kind kind, const Line& line, std::string text, int count = 0) {
  return {kind, line.number, host_of(line), std::move(text), count};
}

}  // namespace

std::string host_of(const Line& line) {
  const Words& words = line.words;
  for (std::size_t at = 0; at + 2 < words.size(); ++at) {
    const std::string& word = words[at];
    const std::size_t colon = word.find(':');
    // "host:pid:tid [device]", or "host: Test".
    const bool from_nccl = std::ranges::count(word, ':') == 2 && words[at + 1].starts_with('[') &&
                           line.has("NCCL ") && !count_in(word.substr(0, colon));
    if (from_nccl || (colon + 1 == word.size() && words[at + 1] == "Test")) {
      return word.substr(0, colon);
    }
  }
  return "";
}

std::string quote_of(std::string_view text) {
  constexpr std::size_t longest_quote = 160;
  std::string quote(text.substr(0, longest_quote));
  std::erase_if(quote, [](char each) { return each < ' ' || each > '~'; });
  return quote;
}

std::optional<Sign> sign_in(const Line& line) {
  using enum Sign::Kind;
  if (!line.has("NCCL ")) return std::nullopt;
  if (const std::size_t at = line.text.find("NCCL WARN "); at != std::string::npos) {
    return sign_of(warning, line, quote_of(line.text.substr(at)));
  }
  if (line.has("Using network Socket") || line.has("via NET/Socket") ||
      line.has("rovider is tcp") || line.has("rovider is sockets")) {
    return sign_of(sockets, line, "NCCL uses TCP sockets");
  }
  const bool is_whole = std::ranges::count(line.after("via"), '/') > 1 || line.has("Libfabric/");
  if ((line.has("[send] via NET/") && is_whole && !line.has("/GDRDMA")) ||
      (line.has("Connected all rings") && line.after("GDR") == "0")) {
    return sign_of(gpudirect_off, line, "NCCL sends without GPUDirect RDMA");
  }
  if (line.has("NET/IB : Using [")) {
    const auto nics = std::ranges::count_if(line.words, [](const std::string& word) {
      return word.starts_with('[') && (word.ends_with("/IB") || word.ends_with("/RoCE"));
    });
    return sign_of(few_nics, line, "", static_cast<int>(nics));
  }
  if (line.has(" via SHM")) {
    return sign_of(slow_path, line, "GPUs of one host talk through its memory, not NVLink");
  }
  return std::nullopt;
}

std::vector<Sign> signs_in(const Variables& variables) {
  constexpr auto slow_settings =
      std::to_array<std::pair<const char*, const char*>>({{"NCCL_IB_DISABLE", "1"},
                                                          {"NCCL_NET", "socket"},
                                                          {"NCCL_P2P_DISABLE", "1"},
                                                          {"NCCL_NET_GDR_LEVEL", "0"},
                                                          {"NCCL_NET_GDR_LEVEL", "loc"},
                                                          {"NCCL_MNNVL_ENABLE", "0"}});
  std::vector<Sign> signs;
  for (const auto& [name, value] : slow_settings) {
    const auto found = variables.find(name);
    if (found == variables.end() || found->second.value != value) continue;
    signs.push_back(
        {Sign::Kind::slow_path, found->second.line, "", fmt::format("{}={} is set", name, value)});
  }
  return signs;
}

void Symptoms::read(const Line& line) {
  // NCCL reports what it tries in vain, such as plugins that it does not find, as information.
  if (line.has("algbw") || line.has("NCCL INFO")) return;
  const std::string text = lower_case(line.text);
  for (std::size_t place = 0; place < symptoms.size(); ++place) {
    if (text.find(symptoms[place].sign) == std::string::npos) continue;
    is_fatal_ = is_fatal_ || symptoms[place].proof >= Proof::failure;
    is_witness_.try_emplace(host_of(line), true);
    if (symptoms[place].subject != Subject::unknown) {
      is_witness_[host_meant_by(symptoms[place], line)] = false;
    }
    is_witness_.erase("");
    if (place_ && *place_ <= place) continue;
    place_ = place;
    line_ = line;
  }
}

bool Symptoms::is_specific() const {
  return place_ && symptoms[*place_].proof != Proof::nothing;
}

Failure Symptoms::failure() const {
  const Symptom& symptom = symptoms.at(place_.value_or(symptoms.size()));
  Failure failure{
      fmt::format("probably {}. Line {}: {}", symptom.cause, line_.number, quote_of(line_.text)),
      symptom.proof == Proof::own_fault ? host_meant_by(symptom, line_) : ""};
  for (const auto& [host, is_witness] : is_witness_) {
    if (is_witness) failure.witnesses.insert(host);
  }
  return failure;
}

std::vector<std::string> Symptoms::hosts() const {
  std::vector<std::string> all;
  all.reserve(is_witness_.size());
  for (const auto& [host, is_witness] : is_witness_) all.push_back(host);
  return all;
}

}  // namespace collsim::logs
