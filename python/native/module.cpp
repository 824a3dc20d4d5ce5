// The module itself: its errors, the watcher of a long call, and the command line.
#include <cstring>
#include <sstream>

#include "cli/parser.h"
#include "core/error.h"
#include "core/version.h"
#include "core/watcher.h"
#include "native.h"

namespace mvtta::python {
namespace {

// A message may quote a file that is not UTF-8.
nb::object readable(const std::string& text) {
  return nb::steal(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "backslashreplace"));
}

void raise_in_python(const char* type, const std::exception& error) {
  PyErr_SetObject(nb::module_::import_("mvtta.errors").attr(type).ptr(),
                  readable(error.what()).ptr());
}

void translate_error(const std::exception_ptr& thrown, void*) {
  try {
    std::rethrow_exception(thrown);
  } catch (const UsageError& error) {
    raise_in_python("UsageError", error);
  } catch (const Error& error) {
    raise_in_python("Error", error);
  } catch (const std::filesystem::filesystem_error& error) {
    raise_in_python("Error", error);
  } catch (const Interrupted&) {
    PyErr_SetNone(PyExc_KeyboardInterrupt);
  }
}

nb::list take_messages(Watcher& watcher) {
  nb::list messages;
  for (const auto& [text, is_warning] : watcher.take_messages())
    messages.append(nb::make_tuple(readable(text), is_warning));
  return messages;
}

// For each command, the name of each option, its help, and whether it is a flag.
nb::dict option_table() {
  nb::dict table;
  for (const cli::Command& command : cli::all_commands()) {
    nb::list options;
    for (const cli::Option& option : command.options) {
      const std::string choices = option.choices.empty() ? "" : " (" + joined(option.choices) + ")";
      options.append(nb::make_tuple(option.name, option.help + choices,
                                    std::holds_alternative<bool*>(option.target)));
    }
    table[command.name.c_str()] = options;
  }
  return table;
}

std::function<int()> parse_words(const std::vector<nb::bytes>& words) {
  Names texts(words.size());
  std::ranges::transform(words, texts.begin(), text_of);
  return cli::parse(texts);
}

JobOptions parse_options(const std::vector<nb::bytes>& words) {
  parse_words(words);
  return cli::given;
}

// Runs a command as the program would, and gives what it prints.
nb::object execute(const std::vector<nb::bytes>& words, const nb::bytes& scratch) {
  static std::ostringstream printed;
  printed.str("");
  cli::output = &printed;
  const std::function<int()> run = parse_words(words);
  cli::given.scratch = text_of(scratch);
  without_gil(run);
  return readable(printed.str());
}

}  // namespace

void bind_calls(nb::module_& module) {
  nb::register_exception_translator(translate_error);
  nb::class_<Watcher>(module, "Watcher")
      .def(nb::init<bool>())
      .def("watch_this_thread", [](Watcher& watcher) { Watcher::current = &watcher; })
      .def("take_messages", take_messages)
      .def("interrupt", &Watcher::interrupt);
  module.def("stop_if_interrupted", Watcher::stop_if_interrupted);

  const nb::class_<JobOptions> opaque_options(module, "JobOptions");
  module.def("option_table", option_table);
  module.def("parse", parse_options);
  module.def("execute", execute);
  module.def("version", [] { return std::string(version()); });
}

}  // namespace mvtta::python

NB_MODULE(_core, module) {
  using namespace mvtta::python;
  nb::set_leak_warnings(false);  // a notebook or a traceback may hold objects until the end
  bind_calls(module);
  bind_tables(module);
  bind_pieces(module);
  bind_models(module);
}
