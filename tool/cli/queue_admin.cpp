// The commands for looking at jobs, and for changing one by hand.
#include <algorithm>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <unknot/jobs.hpp>
#include <unknot/transact.hpp>

#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "report/table.hpp"
#include "schema/missing.hpp"
#include "system/text_file.hpp"
#include "values/bounds.hpp"

namespace unknot::tool {
namespace {

using Document = nlohmann::ordered_json;

constexpr std::array job_states{JobState::waiting,  JobState::running,   JobState::scheduled,
                                JobState::blocked,  JobState::completed, JobState::dead,
                                JobState::cancelled};

constexpr std::string_view list_sql = R"(
  SELECT id, queue, state, attempts, date_trunc('second', run_at) AS run_at, last_error
  FROM unknot.jobs WHERE queue = coalesce($1::text, queue) AND state = coalesce($2::text, state)
  ORDER BY id DESC LIMIT $3)";

constexpr std::string_view show_sql = R"(
  SELECT id, queue, state, payload::text, priority, dedup_key, ordering_key, attempts, max_attempts, time_limit,
         worker, created_at, run_at, started_at, lease_ends_at, finished_at, result, last_error
  FROM unknot.jobs WHERE id = $1)";

template <class... Values>
Result on_jobs(const CommonFlags& common, const std::string& sql, const Values&... values) {
  try {
    return Connection{common.conninfo()}.exec(sql, values...);
  } catch (const Error& error) {
    detail::explain_missing_schema(error);
    throw;
  }
}

template <class... Values>
Document rows_of(const CommonFlags& common, std::string_view sql, const Values&... values) {
  const std::string as_json =
      fmt::format("SELECT coalesce(json_agg(found), '[]')::text FROM ({}) AS found", sql);
  return Document::parse(on_jobs(common, as_json, values...).template value<std::string>());
}

void print_rows(const CommonFlags& common, const char* key, const Document& rows) {
  Output output{common};
  if (output.is_json()) {
    output.json({{key, rows}});
  } else {
    output.text(rows.empty() ? "There are no such jobs.\n" : rows_as_table(rows));
  }
}

Document job_numbered(const CommonFlags& common, const std::string& id) {
  if (id.empty() || id.size() > 18 || id.find_first_not_of("0123456789") != std::string::npos) {
    throw UsageError{{.message = fmt::format("\"{}\" is not a job's id", id),
                      .hint = "See `unknot queue list`."}};
  }
  const Document rows = rows_of(common, show_sql, std::stoll(id));
  if (rows.empty()) {
    throw UsageError{{.message = "there is no job " + id,
                      .hint = "It may have been pruned. See `unknot queue list`."}};
  }
  return rows.front();
}

class QueueStatsCommand : public Command {
 public:
  Usage usage() override {
    return {.name = "queue stats",
            .summary = "Count each queue's jobs by state",
            .example = "unknot queue stats",
            .flags = {{"QUEUE", &queue_, "Only this queue"}}};
  }

  int run(const CommonFlags& common) override {
    Pool pool{common.conninfo()};
    Document rows = Document::array();
    for (const auto& stats :
         transact(pool, [&](Transaction& tx) { return queue_stats(tx, queue_); })) {
      Document& row = rows.emplace_back(Document{{"queue", stats.queue}});
      for (const JobState state : job_states) {
        row[std::string{to_string(state)}] = stats.jobs.at(state);
      }
      row["longest_wait_seconds"] =
          stats.longest_wait
              ? Document(std::chrono::round<std::chrono::seconds>(*stats.longest_wait).count())
              : nullptr;
      row["paused"] = stats.paused;
    }
    print_rows(common, "queues", rows);
    return exit_done;
  }

 private:
  std::optional<std::string> queue_;
};

class QueueListCommand : public Command {
 public:
  Usage usage() override {
    return {.name = "queue list",
            .summary = "List jobs, newest first",
            .example = "unknot queue list receipts --state dead",
            .flags = {{"QUEUE", &queue_, "Only this queue"},
                      {"--state", &state_, "Only jobs in this state", "STATE"},
                      {"--limit", &limit_, "At most this many", "N"}}};
  }

  int run(const CommonFlags& common) override {
    detail::require_count("--limit", static_cast<std::uint64_t>(limit_), 1, 1'000'000, {});
    state_ = state_ ? std::optional{lower_case(*state_)} : std::nullopt;
    const auto is_named = [&](JobState state) { return to_string(state) == state_; };
    if (state_ && std::ranges::none_of(job_states, is_named)) {
      throw UsageError{
          {.message = fmt::format("jobs have no state \"{}\"", *state_),
           .hint = "Use blocked, scheduled, waiting, running, completed, dead or cancelled."}};
    }
    print_rows(common, "jobs", rows_of(common, list_sql, queue_, state_, limit_));
    return exit_done;
  }

 private:
  std::optional<std::string> queue_;
  std::optional<std::string> state_;
  int limit_ = 50;
};

/// Runs `change`, if there is one, and shows the job.
class OneJobCommand : public Command {
 public:
  using Change = bool (*)(Transaction&, std::int64_t, std::source_location);

  OneJobCommand(std::string verb, std::string summary, Change change)
      : verb_(std::move(verb)), summary_(std::move(summary)), change_(change) {}

  Usage usage() override {
    return {.name = "queue " + verb_,
            .summary = summary_,
            .example = fmt::format("unknot queue {} 42", verb_),
            .flags = {{"ID", &id_, "The job's id", "", true}}};
  }

  int run(const CommonFlags& common) override {
    Output output{common};
    Document job = job_numbered(common, id_);
    if (change_ != nullptr) {
      if (const auto refusal = apply_change(common, job)) {
        print_error(Error{{.message = fmt::format("cannot {} job {}: {}", verb_, id_, *refusal)}});
        return exit_finding;
      }
      job = job_numbered(common, id_);
    }
    if (output.is_json()) {
      output.json(job);
    } else {
      output.text(change_ == nullptr
                      ? fields_as_table(job)
                      : fmt::format("Job {} is {}.\n", id_, job["state"].get<std::string>()));
    }
    return exit_done;
  }

 private:
  [[nodiscard]] std::optional<std::string> apply_change(const CommonFlags& common,
                                                        const Document& job) const {
    Pool pool{common.conninfo()};
    if (transact(pool, [&](Transaction& tx) { return change_(tx, std::stoll(id_), {}); })) {
      return std::nullopt;
    }
    const auto state = job["state"].get<std::string>();
    const bool is_twin = change_ == retry_job && (state == "dead" || state == "cancelled");
    return is_twin ? "an unfinished job has the same deduplication key" : "it is " + state;
  }

  std::string verb_;
  std::string summary_;
  Change change_;
  std::string id_;
};

}  // namespace

std::shared_ptr<Command> make_queue_stats_command() {
  return std::make_shared<QueueStatsCommand>();
}

std::shared_ptr<Command> make_queue_list_command() {
  return std::make_shared<QueueListCommand>();
}

std::shared_ptr<Command> make_queue_show_command() {
  return std::make_shared<OneJobCommand>("show", "Show all that is known of a job", nullptr);
}

std::shared_ptr<Command> make_queue_retry_command() {
  return std::make_shared<OneJobCommand>("retry", "Run a dead, cancelled or scheduled job now",
                                         retry_job);
}

std::shared_ptr<Command> make_queue_cancel_command() {
  return std::make_shared<OneJobCommand>(
      "cancel", "Cancel an unfinished job, stopping it if it runs", cancel_job);
}

}  // namespace unknot::tool
