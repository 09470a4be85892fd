#include "benchmark.hpp"

#include <algorithm>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <unknot/error.hpp>

#include "cli/output.hpp"

namespace unknot::bench {
namespace {

using Series = std::map<std::string, std::vector<double>>;

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

std::map<std::string, double> medians(const Series& series) {
  std::map<std::string, double> all;
  for (const auto& [key, values] : series) {
    all[key] = median(values);
  }
  return all;
}

std::string table(std::string_view title, const Series& series) {
  std::string text = fmt::format("{:<42}{:>12}{:>12}{:>12}\n", title, "median", "least", "most");
  for (const auto& [key, values] : series) {
    const auto [least, most] = std::ranges::minmax(values);
    text += fmt::format("{:<42}{:>12.2f}{:>12.2f}{:>12.2f}\n", key, median(values), least, most);
  }
  return text;
}

class Benchmark : public tool::Command {
 public:
  Benchmark(std::string name, std::string summary, Measure measure)
      : name_(std::move(name)), summary_(std::move(summary)), measure_(std::move(measure)) {}

  tool::Usage usage() override {
    return {.name = name_,
            .summary = summary_,
            .example = "scripts/bench " + name_ + " --quick --format json",
            .flags = {{"--quick", &quick_, "Fewer and shorter rounds, within 45 s"}}};
  }

  int run(const tool::CommonFlags& common) override {
    if (common.dbname) {
      throw UsageError{{.message = "benchmarks run on a private server only: leave out -d"}};
    }
    tool::ignore_connection_environment();
    // No checkpoint falls into a round.
    const tool::PrivateServer server{
        {.durable = true,
         .settings = {
             {"shared_buffers", "512MB"}, {"max_wal_size", "8GB"}, {"checkpoint_timeout", "1h"}}}};
    measure_(server, quick_).print(common);
    return tool::exit_done;
  }

 private:
  std::string name_;
  std::string summary_;
  Measure measure_;
  bool quick_ = false;
};

}  // namespace

void Report::print(const tool::CommonFlags& common) const {
  tool::Output output{common};
  if (output.is_json()) {
    output.json({{"ratios", medians(ratios_)}, {"figures", medians(figures_)}});
  } else {
    output.text(table("figure", figures_) + '\n' + table("ratio", ratios_));
  }
}

std::string output_of(const std::vector<std::string>& command) {
  tool::Pipe output;
  tool::Process process{
      {.command = command, .output = output.writer.get(), .errors = output.writer.get()}};
  output.writer.close();
  std::string text = output.reader.read_all();
  if (process.wait() != 0) {
    throw std::runtime_error{command.front() + " failed: " + text};
  }
  return text;
}

std::shared_ptr<tool::Command> make_benchmark(std::string name, std::string summary,
                                              Measure measure) {
  return std::make_shared<Benchmark>(std::move(name), std::move(summary), std::move(measure));
}

}  // namespace unknot::bench
