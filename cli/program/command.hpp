#pragma once

#include "common/config/registry.hpp"
#include "common/config/settings.hpp"

namespace collsim {

/// What followed a command's name.
struct Arguments {
  std::string subject;
  std::vector<std::string> rest;
  Settings flags;
};

/// An argument that is known by its position. Without a name, the command has none.
struct Operand {
  std::string name{};
  std::string help{};
  bool required = false;
};

/// Define a `Registered<Command>` to add one to the program that links it.
struct Command {
  std::string name;
  std::string help;
  std::string example;  ///< the arguments of a typical use
  Operand subject{};
  Operand rest{};  ///< any number
  /// Their keys are spelt as on the command line: "--ranks", or "-j,--jobs".
  std::vector<const Declaration*> flags{};
  /// Returns the exit status. An InputError gives 2, and any other exception 1.
  int (*run)(const Arguments& arguments);
};

/// Runs the registered command that the arguments name, and returns the exit status.
int run_program(const std::string& name, const std::string& help, int argc, char** argv);

/// Says each message once.
void warn(const std::string& message);

}  // namespace collsim
