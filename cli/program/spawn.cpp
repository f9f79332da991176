#include "cli/program/spawn.hpp"

#include <fmt/format.h>
#include <spawn.h>
#include <unistd.h>

#include <system_error>

#include "common/error.hpp"

namespace collsim {

pid_t spawn(std::vector<std::string> words, int input, int output, std::string_view advice) {
  std::vector<char*> arguments(words.size() + 1);
  for (std::size_t i = 0; i < words.size(); ++i) arguments[i] = words[i].data();
  posix_spawn_file_actions_t streams;
  posix_spawn_file_actions_init(&streams);
  if (input != STDIN_FILENO) posix_spawn_file_actions_adddup2(&streams, input, STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&streams, output, STDOUT_FILENO);
  pid_t child = 0;
  const int error =
      posix_spawnp(&child, arguments[0], &streams, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&streams);
  if (error == 0) return child;
  throw RunError(fmt::format("cannot start {}: {}; {}", words[0],
                             std::generic_category().message(error), advice));
}

}  // namespace collsim
