#include "cli/program.hpp"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <set>
#include <span>
#include <sstream>

#include <CLI/CLI.hpp>
#include <fmt/format.h>

#include <unknot/error.hpp>

#include "cli/config_file.hpp"
#include "cli/output.hpp"
#include "cli/overwriting.hpp"
#include "system/duration.hpp"
#include "system/file_descriptor.hpp"
#include "system/text_file.hpp"

namespace unknot::tool {
namespace {

constexpr const char* default_config = "unknot.toml";

CLI::Option* add(CLI::App& app, const Flag& flag, bool* target) {
  return app.add_flag(flag.names, *target, flag.help);
}

CLI::Option* add(CLI::App& app, const Flag& flag, Flag::Duration* target) {
  const auto store = [target, name = flag.names](const std::string& text) {
    *target = parse_duration(name, text);
  };
  return app.add_option_function<std::string>(flag.names, store, flag.help);
}

CLI::Option* add(CLI::App& app, const Flag& flag, std::optional<std::string>* target) {
  const auto store = [target](const std::string& text) { *target = text; };
  return app.add_option_function<std::string>(flag.names, store, flag.help);
}

CLI::Option* add(CLI::App& app, const Flag& flag, std::vector<std::string>* target) {
  const auto store = [target](const CLI::results_t& values) {
    *target = values;
    return true;
  };
  CLI::Option* option = app.add_option(flag.names, store, flag.help);
  // A flag takes one value each time it is given; a positional argument takes all that are left.
  return flag.names.starts_with('-') ? option->take_all()
                                     : option->expected(1, -1)->allow_extra_args();
}

template <class Value>
CLI::Option* add(CLI::App& app, const Flag& flag, Value* target) {
  return app.add_option(flag.names, *target, flag.help)->capture_default_str();
}

void add_flags(CLI::App& app, const std::vector<Flag>& flags) {
  for (const Flag& flag : flags) {
    CLI::Option* option = std::visit([&](auto* to) { return add(app, flag, to); }, flag.target);
    option->required(flag.required)->type_name(flag.value_name);
  }
}

std::vector<Flag> common_flags(CommonFlags& common, const std::vector<std::string>& formats) {
  return {
      {"-d,--dbname", &common.dbname, "Database name, URI or key=value pairs, as for psql", "DB"},
      {"--format", &common.format, fmt::format("{}", fmt::join(formats, ", ")), "FORMAT"},
      {"-o,--output", &common.output, "Write the result here, not to standard output", "FILE",
       false, FileUse::written}};
}

/// The flag library quotes a stray argument back, and that may be a connection string.
std::string without_passwords(std::string message, std::span<char*> arguments) {
  for (const std::string_view argument : arguments) {
    const bool secret = argument.find("://") != std::string_view::npos ||
                        argument.find("password") != std::string_view::npos;
    for (std::size_t at = 0; secret && (at = message.find(argument)) != std::string::npos;) {
      message.replace(at, argument.size(), "(a connection string)");
    }
  }
  return message;
}

/// Hands the words after "--" to a command that runs them, and returns the words before.
std::span<char*> split_off_command_to_run(const Program& program, std::span<char*> arguments) {
  const auto dashes = std::ranges::find(arguments, std::string_view{"--"});
  std::string previous;
  for (const std::string word : std::span{arguments.begin() + 1, dashes}) {
    for (const auto& command : program.commands) {
      const Usage usage = command->usage();
      if (usage.name != word && usage.name != fmt::format("{} {}", previous, word)) {
        continue;
      }
      if (usage.command_to_run == nullptr || dashes == arguments.end()) {
        return arguments;
      }
      usage.command_to_run->assign(dashes + 1, arguments.end());
      return {arguments.begin(), dashes};
    }
    previous = program.groups.contains(word) ? word : previous;
  }
  return arguments;
}

/// A key at the top is for every command that has it, and one in a section for that command alone.
/// The command line comes before both.
void read_config(const std::string& path, const CLI::App& app, CLI::App& chosen) {
  const auto option_in = [](const CLI::App& command, const CLI::ConfigItem& item) {
    const bool is_its = item.parents.empty() || item.parents == std::vector{command.get_name()};
    const bool is_read =
        command.get_option_no_throw("--config") != nullptr && item.name != "config";
    return is_its && is_read && command.get_option_no_throw("--" + item.name) != nullptr;
  };
  std::istringstream text{plain_config(path)};
  std::vector<CLI::ConfigItem> items = CLI::ConfigTOML{}.from_config(text);
  std::erase_if(items, [](const auto& item) { return item.name == "++" || item.name == "--"; });
  std::ranges::stable_partition(items, [](const auto& item) { return !item.parents.empty(); });
  std::set<std::string> seen;
  for (CLI::ConfigItem& item : items) {
    std::erase(item.inputs, "");
    item.name = lower_case(item.name);
    std::ranges::replace(item.name, '_', '-');
    std::ranges::transform(item.parents, item.parents.begin(), lower_case);
    if (app.get_subcommands([&](const CLI::App* one) { return option_in(*one, item); }).empty()) {
      // Only up to a colon, since a stray line may be a connection string.
      const std::string name = item.fullname().substr(0, item.fullname().find(':'));
      throw bad_config(path, fmt::format("there is no option \"{}\"", name));
    }
    if (!seen.insert(item.fullname()).second) {
      throw bad_config(path, item.name + " is given twice, where one list would do");
    }
    CLI::Option* option = option_in(chosen, item) ? chosen.get_option("--" + item.name) : nullptr;
    try {
      if (option != nullptr && option->empty() && !item.inputs.empty()) {
        option->add_result(item.inputs)->run_callback();
      }
    } catch (const CLI::Error&) {
      throw bad_config(path, fmt::format("{} cannot have that value", item.name));
    }
  }
}

CLI::App& chosen_in(CLI::App& app) {
  return app.get_subcommands().empty() ? app : chosen_in(*app.get_subcommands().front());
}

std::string help_hint(const CLI::App& chosen) {
  std::string words;
  for (const CLI::App* level = &chosen; level != nullptr; level = level->get_parent()) {
    words.insert(0, level->get_name() + ' ');
  }
  return "See `" + words + "--help`.";
}

/// Fills in the flags and returns the chosen command, or null after printing help or the version.
Command* parse(const Program& program, std::span<char*> arguments, CommonFlags& common) {
  CLI::App app{program.summary, program.name};
  app.set_version_flag("--version", "unknot " UNKNOT_VERSION);
  app.footer(
      "Exit status: 0 done, 1 a finding or a refusal, 2 bad usage or input, "
      "3 could not finish.");
  app.require_subcommand(0, 1);
  add_flags(app, common_flags(common, Usage{}.formats));

  for (const auto& [name, summary] : program.groups) {
    add_flags(*app.add_subcommand(name, summary)->require_subcommand(0, 1),
              common_flags(common, Usage{}.formats));
  }

  std::map<CLI::App*, Command*> parsers;
  for (const auto& command : program.commands) {
    const Usage usage = command->usage();
    const std::size_t space = usage.name.find(' ');
    CLI::App* parent =
        space == std::string::npos ? &app : app.get_subcommand(usage.name.substr(0, space));
    CLI::App* parser = parent->add_subcommand(usage.name.substr(space + 1), usage.summary);
    parser->footer("Example:\n  " + usage.example);
    if (parent != &app) {
      const std::string earlier =
          parent->get_subcommands({}).size() > 1 ? parent->get_footer() : "Example:";
      parent->footer(earlier + "\n  " + usage.example);
    }
    add_flags(*parser, all_flags(usage, common));
    parsers[parser] = command.get();
  }

  try {
    app.parse(static_cast<int>(split_off_command_to_run(program, arguments).size()),
              arguments.data());
  } catch (const CLI::Success& request) {
    app.exit(request);
    return nullptr;
  } catch (const CLI::ParseError& error) {
    throw UsageError{
        {.message = without_passwords(error.what(), arguments), .hint = help_hint(chosen_in(app))}};
  }
  const auto chosen = parsers.find(&chosen_in(app));
  if (chosen == parsers.end()) {
    throw UsageError{{.message = "no command was given", .hint = help_hint(chosen_in(app))}};
  }

  Command* command = chosen->second;
  const Usage usage = command->usage();
  if (usage.reads_config && (common.config || std::filesystem::exists(default_config))) {
    common.config = common.config.value_or(default_config);
    read_config(*common.config, app, *chosen->first);
  }
  if (std::ranges::count(usage.formats, common.format) == 0) {
    throw UsageError{{.message = fmt::format("{} has no format \"{}\"", usage.name, common.format),
                      .hint = fmt::format("Use one of: {}.", fmt::join(usage.formats, ", "))}};
  }
  if (usage.command_to_run != nullptr && usage.command_to_run->empty() && usage.needs_command) {
    throw UsageError{{.message = usage.name + " needs a command to run, after --",
                      .hint = "For example: " + usage.example}};
  }
  refuse_overwriting(usage, all_flags(usage, common));
  return command;
}

}  // namespace

std::vector<Flag> all_flags(const Usage& usage, CommonFlags& common) {
  std::vector<Flag> flags = usage.flags;
  if (usage.reads_config) {
    flags.push_back({"--config", &common.config, "Read flags from this file (default unknot.toml)",
                     "FILE", false, FileUse::read});
  }
  std::ranges::move(common_flags(common, usage.formats), std::back_inserter(flags));
  return flags;
}

std::string CommonFlags::conninfo() const {
  const char* url = std::getenv("DATABASE_URL");
  return dbname.value_or(url != nullptr ? url : "");
}

int Program::run(int argc, char** argv) const {
  try {
    reserve_standard_files();
    CommonFlags common;
    Command* command = parse(*this, {argv, static_cast<std::size_t>(argc)}, common);
    return command != nullptr ? command->run(common) : exit_done;
  } catch (const UsageError& error) {
    print_error(error);
    return exit_bad_input;
  } catch (const SchemaMismatch& error) {
    print_error(error);
    return exit_bad_input;
  } catch (const std::exception& error) {
    print_error(error);
    return exit_unfinished;
  }
}

}  // namespace unknot::tool
