#include "cli/overwriting.hpp"

#include <algorithm>
#include <filesystem>

#include <fmt/core.h>

#include <unknot/error.hpp>

#include "system/repository.hpp"

namespace unknot::tool {
namespace {

struct NamedFile {
  std::string path;
  std::string flag{};
};

std::vector<std::string> values_of(const Flag& flag) {
  if (const auto* list = std::get_if<std::vector<std::string>*>(&flag.target)) {
    return **list;
  }
  if (const auto* text = std::get_if<std::string*>(&flag.target)) {
    return {**text};
  }
  const std::optional<std::string>& value = *std::get<std::optional<std::string>*>(flag.target);
  return value ? std::vector{*value} : std::vector<std::string>{};
}

std::vector<NamedFile> files_named_by(const std::vector<Flag>& flags, FileUse use) {
  std::vector<NamedFile> files;
  for (const Flag& flag : flags) {
    if (flag.file != use) {
      continue;
    }
    for (const std::string& path : values_of(flag)) {
      if (path != "-") {
        files.push_back({.path = path, .flag = flag.names.substr(flag.names.rfind(',') + 1)});
      }
    }
  }
  return files;
}

std::vector<NamedFile> inputs_of(const Usage& usage, const std::vector<Flag>& flags) {
  std::vector<NamedFile> inputs = files_named_by(flags, FileUse::read);
  inputs.push_back({.path = "/dev/stdin"});
  if (usage.command_to_run != nullptr) {
    for (const std::string& word : *usage.command_to_run) {
      // A bare word, as in `npm run report`, is seldom a file.
      if (word.find_first_of("./") != std::string::npos) {
        inputs.push_back({.path = word});
      }
    }
  }
  return inputs;
}

/// Without links and dots. The file need not exist.
std::filesystem::path resolved_path(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::weakly_canonical(std::filesystem::absolute(path, ignored), ignored);
}

bool would_overwrite(const NamedFile& output, const NamedFile& input) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  // --write-baseline is there to replace the file of --baseline.
  const bool is_update =
      input.flag.starts_with("--") && output.flag == "--write" + input.flag.substr(1);
  if (is_update || !fs::is_regular_file(output.path, ignored)) {
    return false;
  }
  if (!input.flag.empty() && fs::is_directory(input.path, ignored)) {
    return is_within(resolved_path(output.path), resolved_path(input.path));
  }
  return fs::equivalent(output.path, input.path, ignored);
}

bool is_same_output(const NamedFile& one, const NamedFile& other) {
  std::error_code ignored;
  return !std::filesystem::is_other(one.path, ignored) &&
         resolved_path(one.path) == resolved_path(other.path);
}

}  // namespace

void refuse_overwriting(const Usage& usage, const std::vector<Flag>& flags) {
  const std::vector<NamedFile> inputs = inputs_of(usage, flags);
  const std::vector<NamedFile> outputs = files_named_by(flags, FileUse::written);
  for (auto output = outputs.begin(); output != outputs.end(); ++output) {
    if (std::ranges::any_of(inputs,
                            [&](const auto& input) { return would_overwrite(*output, input); })) {
      throw UsageError{{.message = fmt::format("{} would overwrite {}, which is an input",
                                               output->flag, output->path),
                        .hint = "Name another file."}};
    }
    for (auto other = output + 1; other != outputs.end(); ++other) {
      if (is_same_output(*output, *other)) {
        throw UsageError{{.message = fmt::format("{} and {} both name {}", output->flag,
                                                 other->flag, output->path),
                          .hint = "Give each a file of its own."}};
      }
    }
  }
}

}  // namespace unknot::tool
