// The program: parses the command line, runs one command, and turns errors into an exit status.
#include <fcntl.h>
#include <unistd.h>

#include <iostream>

#include "cli/parser.h"
#include "core/error.h"

namespace mvtta::cli {
namespace {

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
    const int status = mvtta::cli::parse({argv + 1, argv + argc})();
    if (!std::cout.flush()) mvtta::fail("cannot write to standard output");
    return status;
  } catch (const mvtta::UsageError& error) {
    return mvtta::cli::report(error.what(), 2);
  } catch (const std::bad_alloc&) {
    return mvtta::cli::report("out of memory", 1);
  } catch (const std::exception& error) {
    return mvtta::cli::report(error.what(), 1);
  }
}
