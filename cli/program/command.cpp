// The only file that includes CLI11, which is slow to compile.

#include "cli/program/command.hpp"

#include <CLI/CLI.hpp>
#include <fmt/format.h>

#include <set>

#include "cli/program/plugins.hpp"

namespace collsim {
namespace {

constexpr int could_not_finish = 1;
constexpr int bad_input = 2;

void add_flag(CLI::App& app, const Declaration& flag, Settings& settings) {
  std::string help = flag.help;
  if (!flag.fallback.empty()) help += " Default: " + flag.fallback + ".";
  if (!flag.when_absent.empty()) help += " Default: " + flag.when_absent + ".";
  const auto set = [&flag, &settings](const std::string& text) {
    try {
      settings.set(flag.key, {flag.parse(text), "command line"});
    } catch (const InputError& error) {
      throw InputError(flag.key, error.what());
    }
  };
  if (flag.kind == Kind::flag) {
    app.add_flag_callback(flag.key, [set] { set("true"); }, flag.help);
    return;
  }
  app.add_option_function<std::string>(flag.key, set, help)
      ->type_name(flag.kind == Kind::name ? join(flag.option_names(), "|")
                                          : std::string(describe(flag.kind)));
}

void add_command(CLI::App& program, const Command& command, Arguments& arguments) {
  CLI::App& app = *program.add_subcommand(command.name, command.help);
  app.footer(
      fmt::format("Example:\n  {} {} {}", program.get_name(), command.name, command.example));
  if (const Operand& subject = command.subject; !subject.name.empty()) {
    app.add_option(subject.name, arguments.subject, subject.help)
        ->required(subject.required)
        ->type_name("");
  }
  if (const Operand& rest = command.rest; !rest.name.empty()) {
    app.add_option(rest.name, arguments.rest, rest.help)->required(rest.required)->type_name("");
  }
  // First, since another flag may name one of its algorithms.
  app.add_option_function<std::vector<std::string>>(
         "--plugin",
         [](const std::vector<std::string>& files) { std::ranges::for_each(files, load_plugin); },
         "A shared library with algorithms of your own. May be repeated.")
      ->type_name("FILE")
      ->allow_extra_args(false);
  for (const Declaration* flag : command.flags) add_flag(app, *flag, arguments.flags);
}

int dispatch(const std::string& name, const std::string& help, int argc, char** argv) {
  CLI::App program(help, name);
  program.set_version_flag("--version", name + " " COLLSIM_VERSION);
  program.require_subcommand(1);
  Arguments arguments;
  for (const Command* command : Registry<Command>::all()) add_command(program, *command, arguments);
  // CLI11 would only say that a command is required.
  if (argc > 1 && argv[1][0] != '-') Registry<Command>::find(argv[1], "command");
  try {
    program.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return program.exit(error) == 0 ? 0 : bad_input;
  }
  const int status =
      Registry<Command>::find(program.get_subcommands().front()->get_name()).run(arguments);
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot write the results");
  }
  return status;
}

}  // namespace

int run_program(const std::string& name, const std::string& help, int argc, char** argv) {
  try {
    return dispatch(name, help, argc, argv);
  } catch (const std::bad_alloc&) {
    std::fputs("error: out of memory; raise the limit (ulimit -v), or use a smaller input\n",
               stderr);
    return could_not_finish;
  } catch (const std::exception& error) {
    fmt::print(stderr, "error: {}\n", error.what());
    return dynamic_cast<const InputError*>(&error) != nullptr ? bad_input : could_not_finish;
  }
}

void warn(const std::string& message) {
  static std::set<std::string> said;
  if (said.insert(message).second) fmt::print(stderr, "warning: {}\n", message);
}

}  // namespace collsim
