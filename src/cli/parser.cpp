#include "cli/parser.h"

#include <CLI/CLI.hpp>
#include <cmath>

#include "core/error.h"
#include "core/version.h"

namespace mvtta::cli {
namespace {

std::vector<Command> list_commands() {
  std::vector<Command> commands = {predict_command(), convert_command(),  inspect_command(),
                                   compare_command(), selftest_command(), bench_command()};
  append(commands, method_commands());
  append(commands, data_commands());
  std::ranges::sort(commands, {}, &Command::name);
  return commands;
}

// Notes what each option holds now, and gives a function that puts it back.
std::function<void()> remember_defaults(const std::vector<Command>& commands) {
  std::vector<std::function<void()>> steps;
  const auto remember = [&](auto* target) {
    steps.emplace_back([target, value = *target] { *target = value; });
  };
  for (const Command& command : commands) {
    for (const Option& option : command.options) std::visit(remember, option.target);
  }
  return [steps] {
    given = {};
    for (const auto& step : steps) step();
  };
}

// Why this percentage, as in "5%" or "5", will not do for an option that takes a share.
std::string percentage_advice(double percent, double least, double most) {
  const double share = percent / 100;
  if (share < least || share > most) return concat("must be a share from ", least, " to ", most);
  return concat("must be a share, such as ", share, " for ", percent, '%');
}

CLI::Validator within_range(const Option& option) {
  const auto check = [least = option.least, most = option.most,
                      share = option.share](const std::string& text) {
    const double value = std::strtod(text.c_str(), nullptr);
    if (text.empty() || std::isnan(value)) return std::string("must be a number");
    if (share && (text.ends_with('%') || (value > most && value >= 1)))
      return percentage_advice(value, least, most);
    if (value < least) return concat("must be at least ", least);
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

}  // namespace

const std::vector<Command>& all_commands() {
  static const std::vector<Command> commands = list_commands();
  return commands;
}

std::function<int()> parse(const Names& words) {
  const std::vector<Command>& commands = all_commands();
  static const std::function<void()> restore_defaults = remember_defaults(commands);
  restore_defaults();

  CLI::App program("Classifies an image and, only when unsure, asks for the view that helps most.",
                   "mvtta");
  program.set_version_flag("--version", version());
  program.footer("Example:\n  mvtta run DATA --out results\n\n`mvtta COMMAND --help` says more.");
  program.require_subcommand(0, 1);
  for (const Command& command : commands) add_command(program, command);
  try {
    program.parse(Names(words.rbegin(), words.rend()));  // the parser takes them from the back
  } catch (const CLI::Success& request) {
    std::ostringstream help;
    program.exit(request, help);
    return [text = help.str()] { return print(text); };
  } catch (const CLI::ParseError& error) {
    throw UsageError(concat(error.what(), " (see --help)"));
  }
  if (program.get_subcommands().empty()) {
    return [help = program.help()] {
      std::cerr << help;
      return 2;
    };
  }
  const CLI::App& chosen = *program.get_subcommands().front();
  typed.clear();
  for (const CLI::Option* option : chosen.parse_order()) typed.push_back(option->get_name());
  return std::ranges::find(commands, chosen.get_name(), &Command::name)->run;
}

}  // namespace mvtta::cli
