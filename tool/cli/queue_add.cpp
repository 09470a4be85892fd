#include <iostream>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <unknot/queue.hpp>
#include <unknot/transact.hpp>

#include "cli/commands.hpp"
#include "cli/job_flags.hpp"
#include "cli/output.hpp"

namespace unknot::tool {
namespace {

constexpr std::size_t max_added_bytes = 1'000'000'000;

void require_json(const std::string& payload, const std::string& origin) {
  if (!nlohmann::json::accept(payload)) {
    throw UsageError{{.message = origin + " is not JSON, so nothing was added",
                      .hint = R"(Write a value such as {"invoice": 7} or "text", in UTF-8.)"}};
  }
}

std::vector<std::string> read_json_lines() {
  std::vector<std::string> payloads;
  std::string buffer(NewJob::max_payload_size + 5, '\0');
  std::size_t bytes = 0;
  for (std::size_t number = 1;
       std::cin.getline(buffer.data(), std::ssize(buffer)) || !std::cin.eof(); ++number) {
    bytes += static_cast<std::size_t>(std::cin.gcount()) + sizeof(NewJob);
    if (std::cin.fail() || bytes > max_added_bytes) {
      throw UsageError{
          {.message = fmt::format("line {} is too much, so nothing was added", number),
           .hint =
               "A payload may have 1 MiB, and one run about 1 GB. Store large data elsewhere."}};
    }
    std::string line =
        buffer.substr(0, static_cast<std::size_t>(std::cin.gcount()) - (std::cin.eof() ? 0 : 1));
    line.erase(0, line.starts_with("\xEF\xBB\xBF") ? 3 : 0);
    line.erase(line.find_last_not_of(" \t\r") + 1);
    if (!line.empty()) {
      require_json(line, fmt::format("line {}", number));
      payloads.push_back(std::move(line));
    }
  }
  if (payloads.empty()) {
    throw UsageError{{.message = "standard input held no payload",
                      .hint = "Give one as an argument, or one JSON value per line."}};
  }
  return payloads;
}

class QueueAddCommand : public Command {
 public:
  Usage usage() override {
    return {.name = "queue add",
            .summary = "Add a job, or one for each line of JSON on standard input",
            .example = R"(unknot queue add receipts '{"invoice": 7}')",
            .flags = with_job_flags(
                {
                    {"QUEUE", &job_.queue, "The queue's name", "", true},
                    {"PAYLOAD", &payload_, "JSON; without it, or as -, JSON Lines are read"},
                    {"--run-at", &run_at_, "Not before this time, such as 2030-01-31T09:00Z",
                     "TIMESTAMP"},
                    {"--delay", &delay_, "Not before this long from now", "TIME"},
                },
                job_)};
  }

  int run(const CommonFlags& common) override {
    Output output{common};
    const bool reads_lines = payload_.value_or("-") == "-";
    if (!reads_lines) {
      require_json(*payload_, "the payload");
    }
    std::vector<std::string> payloads = reads_lines ? read_json_lines() : std::vector{*payload_};
    if (job_.dedup_key && payloads.size() > 1) {
      throw UsageError{{.message = "--dedup-key would keep only the first of these jobs",
                        .hint = "Add each job that has a key by itself. Nothing was added."}};
    }
    Pool pool{common.conninfo()};
    job_.delay = delay_.value_or(job_.delay);
    job_.run_at = run_at_ ? std::optional{parse_time(pool, *run_at_)} : std::nullopt;
    std::vector<NewJob> jobs;
    jobs.reserve(payloads.size());
    for (std::string& payload : payloads) {
      jobs.emplace_back(job_).payload = std::move(payload);
    }
    const auto ids = transact(pool, [&](Transaction& tx) { return enqueue_all(tx, jobs); });

    std::string text;
    auto listed = nlohmann::ordered_json::array();
    for (const auto& id : ids) {
      text += id ? fmt::format("{}\n", *id) : "duplicate\n";
      listed.push_back(id ? nlohmann::ordered_json(*id) : nlohmann::ordered_json{});
    }
    if (output.is_json()) {
      output.json({{"ids", listed}});
    } else {
      output.text(text);
    }
    return exit_done;
  }

 private:
  static Timestamp parse_time(Pool& pool, const std::string& text) {
    Connection connection = pool.acquire();
    try {
      return connection.exec("SELECT $1::text::timestamptz", text).value<Timestamp>();
    } catch (const Error& error) {
      throw UsageError{{.message = "--run-at: " + error.message(),
                        .hint = "Write a time such as 2030-01-31T09:00Z."}};
    }
  }

  NewJob job_;
  std::optional<std::string> payload_;
  std::optional<std::string> run_at_;
  Flag::Duration delay_;
};

}  // namespace

std::shared_ptr<Command> make_queue_add_command() {
  return std::make_shared<QueueAddCommand>();
}

}  // namespace unknot::tool
