// The commands that change a whole queue.
#include <charconv>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <unknot/jobs.hpp>
#include <unknot/queue_control.hpp>
#include <unknot/transact.hpp>

#include "cli/commands.hpp"
#include "cli/job_flags.hpp"
#include "cli/output.hpp"

namespace unknot::tool {
namespace {

template <class Number>
std::optional<Number> number_in(std::string_view flag, const std::optional<std::string>& text) {
  if (!text) {
    return std::nullopt;
  }
  Number number{};
  const char* const end = text->data() + text->size();
  if (const auto [stop, error] = std::from_chars(text->data(), end, number);
      error != std::errc{} || stop != end) {
    throw UsageError{{.message = fmt::format("{} cannot be \"{}\"", flag, *text)}};
  }
  return number;
}

/// Makes one change in one transaction, and says what it did.
class QueueChangeCommand : public Command {
 public:
  int run(const CommonFlags& common) final {
    Output output{common};
    Pool pool{common.conninfo()};
    const Done done = transact(pool, [this](Transaction& tx) { return change(tx); });
    output.is_json() ? output.json(done.json) : output.text(done.text + '\n');
    return done.status;
  }

 protected:
  struct Done {
    std::string text;
    nlohmann::ordered_json json;
    int status = exit_done;
  };

 private:
  virtual Done change(Transaction& tx) = 0;
};

class QueuePauseCommand : public QueueChangeCommand {
 public:
  explicit QueuePauseCommand(bool pauses) : pauses_(pauses) {}

  Usage usage() override {
    const std::string name = pauses_ ? "queue pause" : "queue resume";
    return {.name = name,
            .summary = pauses_ ? "Start no more of a queue's jobs" : "Undo a pause",
            .example = fmt::format("unknot {} receipts", name),
            .flags = {{"QUEUE", &queue_, "The queue's name", "", true}}};
  }

 private:
  Done change(Transaction& tx) override {
    set_paused(tx, queue_, pauses_);
    return {fmt::format("Queue {} is {}.", queue_, pauses_ ? "paused" : "running"),
            {{"queue", queue_}, {"paused", pauses_}}};
  }

  bool pauses_;
  std::string queue_;
};

class QueueLimitCommand : public QueueChangeCommand {
 public:
  Usage usage() override {
    return {.name = "queue limit",
            .summary = "Set a limit across all workers, or with no number remove it",
            .example = "unknot queue limit webhooks --limit-key '*' --running 2 --per-second 10",
            .flags = {{"QUEUE", &limit_.queue, "The queue's name", "", true},
                      {"--limit-key", &limit_.limit_key, "For this key, or * for each key", "KEY"},
                      {"--running", &running_, "The most jobs running at once", "N"},
                      {"--per-second", &per_second_, "The most jobs started in a second", "RATE"}}};
  }

 private:
  Done change(Transaction& tx) override {
    limit_.running = number_in<int>("--running", running_);
    limit_.per_second = number_in<double>("--per-second", per_second_);
    set_limit(tx, limit_);
    const auto or_null = [](const auto& value) {
      return value ? nlohmann::ordered_json(*value) : nullptr;
    };
    return {fmt::format("Queue {}{}: {} at once, {} a second.", limit_.queue,
                        limit_.limit_key ? ", key " + *limit_.limit_key : "",
                        running_.value_or("any number"), per_second_.value_or("any number")),
            {{"queue", limit_.queue},
             {"limit_key", or_null(limit_.limit_key)},
             {"running", or_null(limit_.running)},
             {"per_second", or_null(limit_.per_second)}}};
  }

  QueueLimit limit_;
  std::optional<std::string> running_;
  std::optional<std::string> per_second_;
};

class QueueScheduleCommand : public QueueChangeCommand {
 public:
  Usage usage() override {
    return {.name = "queue schedule",
            .summary = "Add, replace or remove a periodic job",
            .example =
                "unknot queue schedule billing invoices --cron '0 6 1 * *' "
                "--time-zone Europe/Berlin",
            .flags = with_job_flags(
                {{"QUEUE", &schedule_.job.queue, "The queue's name", "", true},
                 {"NAME", &schedule_.name, "The schedule's name", "", true},
                 {"--cron", &schedule_.cron, "Minute, hour, day, month and weekday", "FIELDS"},
                 {"--every", &schedule_.every, "Or a fixed interval", "TIME"},
                 {"--time-zone", &schedule_.time_zone, "For --cron", "ZONE"},
                 {"--payload", &schedule_.job.payload, "Each job's payload", "JSON"},
                 {"--catch-up", &schedule_.catch_up, "Make up ticks missed during downtime"},
                 {"--remove", &removes_, "Remove the schedule"}},
                schedule_.job)};
  }

 private:
  Done change(Transaction& tx) override {
    if (removes_) {
      const bool removed = remove_schedule(tx, schedule_.job.queue, schedule_.name);
      return {removed ? "The schedule is removed." : "There is no such schedule.",
              {{"removed", removed}},
              removed ? exit_done : exit_finding};
    }
    if (!nlohmann::json::accept(schedule_.job.payload)) {
      throw UsageError{{.message = "--payload is not JSON"}};
    }
    const std::string next = Codec<Timestamp>::encode(set_schedule(tx, schedule_));
    return {fmt::format("The next tick is at {}.", next), {{"next_at", next}}};
  }

  Schedule schedule_;
  bool removes_ = false;
};

class QueueRetryDeadCommand : public QueueChangeCommand {
 public:
  Usage usage() override {
    return {.name = "queue retry-dead",
            .summary = "Run afresh all of a queue's dead jobs that match",
            .example = "unknot queue retry-dead webhooks --error 'connection refused' --since 2h",
            .flags = {{"QUEUE", &filter_.queue, "The queue's name", "", true},
                      {"--error", &filter_.error_contains, "Whose last error holds this", "TEXT"},
                      {"--limit-key", &filter_.limit_key, "With this key", "KEY"},
                      {"--since", &since_, "That died at most this long ago", "TIME"}}};
  }

 private:
  Done change(Transaction& tx) override {
    if (since_) {
      filter_.finished_after = tx.exec("SELECT now()").value<Timestamp>() - *since_;
    }
    const std::int64_t retried = retry_dead_jobs(tx, filter_);
    return {fmt::format("Dead jobs retried: {}.", retried), {{"retried", retried}}};
  }

  JobFilter filter_;
  Flag::Duration since_;
};

}  // namespace

std::shared_ptr<Command> make_queue_pause_command(bool pauses) {
  return std::make_shared<QueuePauseCommand>(pauses);
}

std::shared_ptr<Command> make_queue_limit_command() {
  return std::make_shared<QueueLimitCommand>();
}

std::shared_ptr<Command> make_queue_schedule_command() {
  return std::make_shared<QueueScheduleCommand>();
}

std::shared_ptr<Command> make_queue_retry_dead_command() {
  return std::make_shared<QueueRetryDeadCommand>();
}

}  // namespace unknot::tool
