#include "cli/slurm/client.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <memory>
#include <system_error>

#include "cli/program/spawn.hpp"

namespace collsim::slurm {

std::optional<std::string> ask(std::vector<std::string> words) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> answer(std::tmpfile(), std::fclose);
  if (!answer) throw std::system_error(errno, std::generic_category(), "no temporary file");
  const int file = fileno(answer.get());
  const pid_t process =
      spawn(std::move(words), STDIN_FILENO, file, "run this on a machine that submits to Slurm");
  int status = 0;
  if (waitpid(process, &status, 0) != process || status != 0) return std::nullopt;
  std::string text(lseek(file, 0, SEEK_END), '\0');
  if (pread(file, text.data(), text.size(), 0) != std::ssize(text)) return std::nullopt;
  return text;
}

}  // namespace collsim::slurm
