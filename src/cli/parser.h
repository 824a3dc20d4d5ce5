// From the words of a command line to the options of a command, for the program and for Python.
#pragma once

#include "cli/command.h"

namespace mvtta::cli {

const std::vector<Command>& all_commands();

// Sets each option, in `given` or wherever its command keeps it, to what the words say or else to
// its default. Gives what they ask for: a command's `run`, or the printing of help.
std::function<int()> parse(const Names& words);

}  // namespace mvtta::cli
