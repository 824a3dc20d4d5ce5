// How a command describes itself. Only parser.cpp includes the parser, which is slow to compile.
#pragma once

#include <functional>
#include <iostream>
#include <limits>
#include <optional>
#include <variant>

#include "jobs/options.h"

namespace mvtta::cli {

struct Option {
  // "--epochs" is an option, and "DATA" an argument. Arguments are always required, lists aside.
  std::string name;
  // Where the value goes. What is there beforehand is the default. A bool is a flag.
  std::variant<bool*, Index*, double*, std::optional<double>*, std::string*, Names*> target;
  std::string help;
  Names choices = {};
  double least = 0;  // for numbers
  double most = std::numeric_limits<double>::max();
  bool share = false;  // a fraction, which people may type as a percentage
  bool required = false;
};

using Options = std::vector<Option>;

// A process runs one command at a time, so all commands parse their shared options into the same
// place.
inline JobOptions given;
inline bool json = false;  // --json
inline Names typed;        // the options that the user gave, be it with their default values

// A command's own options, followed by those of the shared ones that `names` lists. A name in
// angle brackets, such as <network>, stands for several. options.cpp has them all.
Options with_shared(Options own, const std::string& names);

struct Command {
  std::string name;
  std::string summary;
  std::string example;
  Options options;
  std::function<int()> run;  // gives the exit status, or throws an Error
};

inline std::ostream* output = &std::cout;  // Python puts a string in its place

// Prints a command's result, and gives the status of success.
inline int print(const std::string& text) {
  *output << text;
  return 0;
}

// parser.cpp lists these.
std::vector<Command> method_commands();
std::vector<Command> data_commands();
Command predict_command();
Command convert_command();
Command inspect_command();
Command compare_command();
Command selftest_command();
Command bench_command();

}  // namespace mvtta::cli
