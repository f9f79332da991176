#include "validate/logs/environment.hpp"

#include <algorithm>
#include <utility>

#include "common/base/text.hpp"

namespace collsim::logs {
namespace {

bool is_among(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

std::string plain_value(std::string value) {
  std::erase_if(value, [](char each) { return each == '"' || each == '\''; });
  if (value.ends_with('.')) value.pop_back();
  return lower_case(value);
}

/// A line's commands. A `;` inside quotes is part of a value.
std::vector<Words> commands_in(const Words& words) {
  std::vector<Words> commands(1);
  for (std::string word : words) {
    const bool ends = word.ends_with(';') || word == "&&";
    if (word.ends_with(';')) word.pop_back();
    if (!word.empty() && word != "&&") commands.back().push_back(word);
    if (ends) commands.emplace_back();
  }
  return commands;
}

/// NAME=VALUE by itself or in a list, as after srun's --export; or NAME VALUE after a flag.
Variables assignments_in(const Words& words, int line) {
  Variables found;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::string& word = words[i];
    for (std::size_t at = word.find("NCCL_"); at != std::string::npos;) {
      const std::size_t next = word.find(",NCCL_", at);
      const std::string part = word.substr(at, next - at);
      const bool is_whole = at == 0 || is_among(word.substr(at - 1, 1), {"=", ",", "'", "\""});
      if (is_whole && part.find('=') != std::string::npos) {
        read_assignment(part, line, found);
      } else if (at == 0 && i > 0 && i + 1 < words.size() &&
                 is_among(words[i - 1], {"-genv", "-env", "--genv", "--env", "setenv"})) {
        found[part] = {plain_value(words[i + 1]), line};
      }
      at = next == std::string::npos ? next : next + 1;
    }
  }
  return found;
}

void assign(Variables& to, const Variables& from) {
  for (const auto& [name, variable] : from) to[name] = variable;
}

bool names_a_test(const std::string& word) {
  return word.ends_with("_perf") || word.ends_with("_perf_mpi");
}

bool is_launcher(const std::string& word) {
  return is_among(word.substr(word.rfind('/') + 1), {"mpirun", "mpiexec", "srun", "sbatch"});
}

}  // namespace

void read_reported_variable(const Line& line, Variables& variables) {
  const auto set = std::ranges::find(line.words, "set");
  if (!line.has(" set by environment to ") || set == line.words.begin()) return;
  if (line.words.end() - set > 4) variables[set[-1]] = {plain_value(set[4]), line.number};
}

void read_assignment(const std::string& text, int line, Variables& variables) {
  const std::size_t equals = text.find('=');
  if (!text.starts_with("NCCL_") || equals == std::string::npos) return;
  variables[text.substr(0, equals)] = {plain_value(text.substr(equals + 1)), line};
}

bool Environment::read(const Line& line) {
  // A root shell's prompt looks like a comment, but so does a line of a script that was not run.
  if (line.is_comment || line.words.empty() || line.has("NCCL INFO") || line.has("NCCL WARN")) {
    return false;
  }
  Words words = line.words;
  const auto prompt = std::ranges::find_if(words, [](const std::string& word) {
    return word.ends_with('$') || word.ends_with('#') || word == "%";
  });
  Shown shown = Shown::plainly;
  if (words[0].find_first_not_of('+') == std::string::npos) {
    shown = Shown::by_trace;
    words.erase(words.begin());
  } else if (prompt - words.begin() < std::min<std::ptrdiff_t>(3, std::ssize(words))) {
    shown = Shown::after_prompt;
    words.erase(words.begin(), prompt + 1);
  }
  bool starts = false;
  for (const Words& command : commands_in(words)) {
    starts = (!command.empty() && read_command(command, line.number, shown)) || starts;
  }
  return starts;
}

bool Environment::read_command(const Words& words, int line, Shown shown) {
  const Variables assigned = assignments_in(words, line);
  if (words[0] == "unset") {
    for (const std::string& name : words) {
      for (Variables* each : {&exported_, &traced_}) each->erase(name);
    }
    return false;
  }
  const auto program = std::ranges::find_if(
      words, [](const std::string& word) { return word.find('=') == std::string::npos; });
  if (program == words.end() || is_among(words[0], {"export", "declare", "setenv"})) {
    assign(shown == Shown::by_trace && program == words.end() ? traced_ : exported_, assigned);
    return false;
  }
  const bool names_test = std::ranges::any_of(words, names_a_test);
  const bool is_launch = is_launcher(*program) || names_a_test(*program);
  // An error message may quote a command, but its first word is no program.
  if (!is_launch && assigned.empty() && shown == Shown::plainly) return false;
  // A command may go on over several lines.
  const bool goes_on = words.back() == "\\";
  assign(traced_, assigned);
  if (goes_on) return is_launch;
  if (is_launch || shown == Shown::after_prompt || !traced_.empty()) {
    of_command_ = std::exchange(traced_, {});
    starts_one_run_ = names_test && words[0] != "do";
  }
  return is_launch;
}

Variables Environment::start_run() {
  Variables all = exported_;
  assign(all, of_command_);
  assign(all, std::exchange(traced_, {}));
  if (starts_one_run_) of_command_.clear();
  return all;
}

std::string value_for(Collective collective, const std::string& value) {
  std::string name(name_of(collective));
  std::erase(name, '-');
  std::string chosen;
  for (const std::string& part : split(value, ';')) {
    const std::size_t colon = part.find(':');
    if (colon == std::string::npos || part.substr(0, colon) == name)
      chosen = part.substr(colon + 1);
  }
  return chosen;
}

}  // namespace collsim::logs
