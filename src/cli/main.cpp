// The program: parses the command line, runs one command, and turns errors into an exit status.
#include <fcntl.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <iostream>

#include "cli/command.h"
#include "core/error.h"
#include "core/version.h"

namespace mvtta::cli {
namespace {

std::vector<Command> all_commands() {
  std::vector<Command> commands = {predict_command(), convert_command(),  inspect_command(),
                                   compare_command(), selftest_command(), bench_command()};
  append(commands, method_commands());
  append(commands, data_commands());
  std::ranges::sort(commands, {}, &Command::name);
  return commands;
}

CLI::Validator within_range(const Option& option) {
  const auto check = [least = option.least, most = option.most](const std::string& text) {
    const double value = std::strtod(text.c_str(), nullptr);
    if (!(value >= least)) return concat("must be at least ", least);
    return value > most ? concat("must be at most ", most) : std::string();
  };
  return {check, ""};
}

template <class T>
void add_option(CLI::App& parser, const Option& option, T* target) {
  if constexpr (std::is_same_v<T, bool>) {
    parser.add_flag(option.name, *target, option.help);
  } else {
    constexpr bool kList = std::is_same_v<T, std::vector<std::string>>;
    const bool argument = option.name.front() != '-';
    CLI::Option* added = parser.add_option(option.name, *target, option.help);
    added->required(option.required || (argument && !kList));
    if (*target != T{}) added->capture_default_str();
    if (kList && !argument) added->delimiter(',')->allow_extra_args(false);
    if (!option.choices.empty()) added->check(CLI::IsMember(option.choices));
    if (std::is_arithmetic_v<T> || std::is_same_v<T, std::optional<double>>)
      added->check(within_range(option));
  }
}

void add_command(CLI::App& program, const Command& command) {
  CLI::App* parser = program.add_subcommand(command.name, command.summary);
  parser->footer("Example:\n  " + command.example);
  for (const Option& option : command.options) {
    std::visit([&](auto* target) { add_option(*parser, option, target); }, option.target);
  }
}

int parse_and_run(int argc, char** argv) {
  CLI::App program("Classifies an image and, only when unsure, asks for the view that helps most.",
                   "mvtta");
  program.set_version_flag("--version", version());
  program.footer("Example:\n  mvtta run DATA --out results\n\n`mvtta COMMAND --help` says more.");
  program.require_subcommand(0, 1);
  const std::vector<Command> commands = all_commands();
  for (const Command& command : commands) add_command(program, command);
  try {
    program.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return program.exit(request);
  } catch (const CLI::ParseError& error) {
    throw UsageError(concat(error.what(), " (see --help)"));
  }
  if (program.get_subcommands().empty()) {
    std::cerr << program.help();
    return 2;
  }
  const std::string name = program.get_subcommands().front()->get_name();
  const int status = std::ranges::find(commands, name, &Command::name)->run();
  if (!std::cout.flush()) fail("cannot write to standard output");
  return status;
}

// A file that we open gets the lowest free number, so it would take the place of a closed stream
// and receive its text. /dev/null is opened the wrong way round, so that using it still fails.
void occupy_closed_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) >= 0) continue;
    if (open("/dev/null", stream == STDIN_FILENO ? O_WRONLY : O_RDONLY) < 0) {
      fail("a standard stream is closed, and /dev/null cannot take its place");
    }
  }
}

int report(const std::string& message, int status) {
  std::cerr << "mvtta: " << message << '\n';
  return status;
}

}  // namespace

}  // namespace mvtta::cli

int main(int argc, char** argv) {
  try {
    mvtta::cli::occupy_closed_streams();
    return mvtta::cli::parse_and_run(argc, argv);
  } catch (const mvtta::UsageError& error) {
    return mvtta::cli::report(error.what(), 2);
  } catch (const std::bad_alloc&) {
    return mvtta::cli::report("out of memory", 1);
  } catch (const std::exception& error) {
    return mvtta::cli::report(error.what(), 1);
  }
}
