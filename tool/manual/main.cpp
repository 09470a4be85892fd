// unknot_manual MAN_PAGE COMPLETION: writes both files from the commands' own descriptions.
#include <set>

#include <fmt/format.h>

#include "cli/commands.hpp"
#include "system/files.hpp"

namespace unknot::tool {
namespace {

constexpr std::string_view man_page_start = R"(.TH UNKNOT 1
.SH NAME
unknot \- make PostgreSQL locking safe
.SH SYNOPSIS
.B unknot
.I COMMAND
[flags]
.SH DESCRIPTION
unknot predicts, reproduces and explains deadlocks for an application in any language.
It also shows who is blocking whom, and runs transfers, locks and queued jobs from a shell.
The whole manual is in share/doc/unknot, under the prefix that it was installed in.
.SH COMMANDS
)";

constexpr std::string_view man_page_end = R"(.SH ENVIRONMENT
.TP
.BR DATABASE_URL ", then the " PG* " variables"
Where to connect without \-d. demo, check, replay and record start a private server instead.
.TP
.B PG_BINDIR
The PostgreSQL programs for the private server.
.TP
.B NO_COLOR
Turns colour off.
.SH EXIT STATUS
0 done, 1 a finding or a refusal, 2 bad usage or input, 3 could not finish.
.SH SEE ALSO
.BR psql (1)
)";

constexpr std::string_view completion_form = R"sh(# Bash completion for unknot.
_unknot() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} flags='' formats='' choices=''
  case " ${{COMP_WORDS[*]:1:COMP_CWORD-1}} " in
    *' -- '*) return ;;
{}  esac
  if [[ ${{COMP_WORDS[COMP_CWORD - 1]}} == --format ]]; then
    choices=$formats
  elif [[ $word == -* ]]; then
    choices="$flags --help"
  fi
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}}
complete -o default -F _unknot unknot
)sh";

/// One line of roff that is only text.
std::string roff(std::string_view text) {
  std::string line = "\\&";
  for (const char letter : text) {
    switch (letter) {
      case '\\':
        line += "\\e";
        break;
      case '-':
        line += "\\-";
        break;
      case '\'':
        line += "\\(aq";
        break;
      default:
        line += letter;
    }
  }
  return line;
}

std::string man_page(const Program& program) {
  std::string page{man_page_start};
  CommonFlags unused;
  for (const auto& command : program.commands) {
    const Usage usage = command->usage();
    page += fmt::format(".SS unknot {}\n{}.\n.PP\n.EX\n{}\n.EE\n", usage.name, roff(usage.summary),
                        roff(usage.example));
    for (const Flag& flag : all_flags(usage, unused)) {
      page += fmt::format(".TP\n\\fB{}\\fR {}\n{}\n", roff(flag.names), roff(flag.value_name),
                          roff(flag.help));
    }
  }
  return page + std::string{man_page_end};
}

std::string completion(const Program& program) {
  std::string cases;
  std::map<std::string, std::set<std::string>> next_words;
  CommonFlags unused;
  for (const auto& command : program.commands) {
    const Usage usage = command->usage();
    std::string flags;
    for (const Flag& flag : all_flags(usage, unused)) {
      if (flag.names.starts_with('-')) {
        flags += flag.names.substr(flag.names.rfind(',') + 1) + ' ';
      }
    }
    cases += fmt::format("    ' {} '*) flags='{}' formats='{}' ;;\n", usage.name, flags,
                         fmt::join(usage.formats, " "));
    const std::size_t space = usage.name.find(' ');
    next_words[""].insert(usage.name.substr(0, space));
    if (space != std::string::npos) {
      next_words[usage.name.substr(0, space)].insert(usage.name.substr(space + 1));
    }
  }
  for (const auto& [before, words] : next_words) {
    cases += fmt::format("    ' {} ') choices='{}' ;;\n", before, fmt::join(words, " "));
  }
  return fmt::format(completion_form, cases);
}

}  // namespace
}  // namespace unknot::tool

int main(int argc, char** argv) {
  using namespace unknot::tool;
  if (argc != 3) {
    return exit_bad_input;
  }
  write_file(argv[1], man_page(unknot_program()));
  write_file(argv[2], completion(unknot_program()));
}
