#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <unknot/migrate.hpp>

#include "cli/commands.hpp"
#include "cli/output.hpp"

namespace unknot::tool {
namespace {

class MigrateCommand : public Command {
 public:
  Usage usage() override {
    return {.name = "migrate",
            .summary = "Create or upgrade unknot's own tables, in the schema \"unknot\"",
            .example = "unknot migrate -d postgresql:///shop"};
  }

  int run(const CommonFlags& common) override {
    Output output{common};
    Pool pool{common.conninfo()};
    const auto [from, to] = migrate(pool);
    if (output.is_json()) {
      output.json({{"from_version", from}, {"to_version", to}});
    } else if (from == to) {
      output.text(fmt::format("The unknot schema is already at version {}.\n", to));
    } else {
      output.text(fmt::format("The unknot schema went from version {} to {}.\n", from, to));
    }
    return exit_done;
  }
};

}  // namespace

std::shared_ptr<Command> make_migrate_command() {
  return std::make_shared<MigrateCommand>();
}

}  // namespace unknot::tool
