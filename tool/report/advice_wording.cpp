#include "report/advice_wording.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "words/wording.hpp"

namespace unknot::tool {
namespace {

std::string with_semicolon(const std::string& sql) {
  return sql.empty() || sql.ends_with(';') ? sql : sql + ';';
}

std::string edit_in_words(const DeadlockCase& found, const Edit& edit, const std::string& steps) {
  if (edit.kind == Edit::Kind::move_before) {
    return fmt::format("Move {} before {}.", steps, step_in_words(found, {.step = edit.before}));
  }
  if (edit.kind == Edit::Kind::replace) {
    return fmt::format("In place of {}, run:", steps);
  }
  return fmt::format("Before {}, {}run:", steps,
                     edit.adds_transaction ? "with BEGIN and COMMIT round the two, " : "");
}

}  // namespace

std::vector<Instruction> instructions_for(const DeadlockCase& found, const Advice& advice) {
  const auto are_alike = [](Edit first, const Edit& second) {
    first.step = second.step;
    return first == second;
  };
  std::vector<Instruction> instructions;
  for (std::vector<Edit> left = advice.edits; !left.empty();) {
    const Edit edit = left.front();
    std::vector<std::string> steps;
    for (const Edit& other : left) {
      if (are_alike(edit, other)) {
        steps.push_back(step_in_words(found, {.step = other.step}));
      }
    }
    std::erase_if(left, [&](const Edit& other) { return are_alike(edit, other); });
    instructions.push_back({edit_in_words(found, edit, listed(steps)), with_semicolon(edit.sql)});
  }
  if (!advice.example.empty()) {
    instructions.push_back({"", with_semicolon(advice.example)});
  }
  return instructions;
}

std::string trial_in_words(const Advice& advice) {
  const std::string search =
      fmt::format("unknot made this change and searched again, by running {}.",
                  counted(advice.orders_run, "order"));
  const std::string errors =
      advice.errors_left.empty()
          ? ""
          : fmt::format(" Some orders raise {}, for the application to handle.",
                        listed({advice.errors_left.begin(), advice.errors_left.end()}));
  switch (advice.trial) {
    case Advice::Trial::fixes:
      return fmt::format("This fix was checked: {} No deadlock is left.{}", search, errors);
    case Advice::Trial::fixes_its_own:
      return fmt::format(
          "This fix was checked for the transactions above: {} Check again after it, since the "
          "others are not cleared.{}",
          search, errors);
    case Advice::Trial::inconclusive:
      return fmt::format("{} It found no deadlock, but could not search everything.", search);
    default:
      return "";
  }
}

}  // namespace unknot::tool
