// Builds a recording without a server.
#pragma once

#include <algorithm>

#include <gtest/gtest.h>

#include "analysis/causes.hpp"
#include "analysis/samples.hpp"
#include "recording/values.hpp"

namespace unknot::test {

class ByHand : public testing::Test {
 protected:
  using Steps = std::vector<tool::Statement>;

  ByHand() {
    recording.databases.push_back({.old_relations = {{"public", "accounts"}}});
    recording.sessions.emplace_back();
    for (const char* name : {"accounts", "orders", "notes"}) {
      recording.tables.push_back({{"public", name}});
    }
  }

  tool::Statement sql(const std::string& text) {
    const auto form = forms.form_of(text);
    return {.sql = std::make_shared<std::string>(text),
            .form = form,
            .answer = {.tag = "OK"},
            .may_have_written = form->kind > tool::SqlForm::Kind::read};
  }

  tool::Statement update(const std::string& table, std::uint64_t row,
                         const std::string& column = "n") {
    tool::Statement statement =
        sql("UPDATE " + table + " SET " + column + " = 1 WHERE id = " + std::to_string(row));
    const auto known = std::ranges::find(recording.tables, tool::RecordedTable{{"public", table}});
    const auto number = static_cast<std::uint32_t>(known - recording.tables.begin());
    statement.locks = {{tool::LockTarget::Kind::row, RowLock::no_key_update, number, row}};
    return statement;
  }

  void transaction(Steps steps, const std::string& end = "COMMIT") {
    steps.insert(steps.begin(), sql("BEGIN"));
    steps.push_back(sql(end));
    recording.transactions.push_back({.statements = std::move(steps), .commits = end == "COMMIT"});
  }

  const tool::Workload& workload() { return workload_.emplace(tool::workload_of(recording, {})); }

  /// Their ids, going by the locks in the recording.
  std::vector<std::string> causes() {
    const tool::LiveProfiler profiler{recording};
    std::deque<tool::Profile> profiles;
    tool::Profiles all;
    for (const tool::Sample& sample : tool::choose_samples(workload())) {
      all.push_back(&profiles.emplace_back(profiler.profile_of(*sample.unit)));
    }
    const tool::Causes found{all, {}};
    std::vector<std::string> ids;
    std::ranges::transform(found.all(), std::back_inserter(ids), &tool::Cause::id);
    return ids;
  }

  tool::FormCache forms;
  tool::Recording recording;

 private:
  std::optional<tool::Workload> workload_;
};

}  // namespace unknot::test
