#include <algorithm>

#include <unknot/journal.hpp>
#include <unknot/transact.hpp>

#include "cli/account_flags.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "ledger/statement_format.hpp"

namespace unknot::tool {
namespace {

class StatementCommand : public Command {
 public:
  Usage usage() override {
    return {.name = "statement",
            .summary = "Print an account's history, oldest first",
            .example = "unknot statement -d shop --table accounts --last 20 42",
            .flags = where_.between(
                {{"ACCOUNT", &account_, "The account's key", "", true}},
                {{"--last", &last_, "Only the newest N lines, up to 100,000; 0 for all", "N"}}),
            .formats = {"text", "json", "csv"}};
  }

  int run(const CommonFlags& common) override {
    if (last_ < 0 || last_ > 100'000) {
      throw UsageError{{.message = "--last must be from 0 to 100,000"}};
    }
    Output output{common};
    Pool pool{common.conninfo()};
    const auto read = [&](const HistoryPage& page) {
      return transact(pool, {.read_only = true}, [&](Transaction& tx) {
        return account_history(tx, where_.parsed(), account_, page);
      });
    };
    const bool wants_all = last_ == 0;
    HistoryPage page{.max_rows = static_cast<std::size_t>(wants_all ? 5000 : last_),
                     .oldest_first = wants_all};
    std::vector<HistoryLine> lines = read(page);
    if (!wants_all) {
      std::ranges::reverse(lines);
    }

    const StatementFormat format = statement_format(common.format, account_);
    output.raw(format.head);
    std::string_view separator;
    while (!lines.empty()) {
      std::string text;
      for (const HistoryLine& line : lines) {
        text.append(std::exchange(separator, format.separator)).append(format.line(line));
      }
      output.raw(text);
      page.past_position = lines.back().position;
      const bool has_more = wants_all && lines.size() == page.max_rows;
      lines = has_more ? read(page) : std::vector<HistoryLine>{};
    }
    output.raw(format.tail);
    return exit_done;
  }

 private:
  std::string account_;
  AccountFlags where_;
  int last_ = 0;
};

}  // namespace

std::shared_ptr<Command> make_statement_command() {
  return std::make_shared<StatementCommand>();
}

}  // namespace unknot::tool
