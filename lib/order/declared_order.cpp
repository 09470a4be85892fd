#include "order/declared_order.hpp"

#include <algorithm>

#include <fmt/core.h>

#include <unknot/error.hpp>

namespace unknot::detail {
namespace {

constexpr std::string_view blanks = " \t\r";

std::string_view trim(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

std::string ascii_lower(std::string_view text) {
  std::string lower{text};
  for (char& c : lower) {
    c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  }
  return lower;
}

/// A comment starts at a # that begins a word and is outside double quotes.
std::string_view without_comment(std::string_view line) {
  bool quoted = false;
  for (std::size_t at = 0; at < line.size(); ++at) {
    quoted = quoted != (line[at] == '"');
    if (line[at] == '#' && !quoted && (at == 0 || line[at - 1] == ' ' || line[at - 1] == '\t')) {
      return line.substr(0, at);
    }
  }
  return line;
}

TableName parse_table(std::string_view text, const std::string& origin,
                      std::source_location where) {
  try {
    return TableName::parse(text, where);
  } catch (const UsageError& error) {
    throw UsageError{
        {.message = origin + ": " + error.message(), .hint = error.hint(), .where = where}};
  }
}

std::string explicit_schema(const TableName& table) {
  return table.schema == "public" ? "" : table.schema;
}

}  // namespace

void DeclaredOrder::add_line(std::string_view line, const std::string& origin,
                             std::source_location where) {
  const Entry entry{.text = std::string{trim(without_comment(line))}, .origin = origin};
  if (entry.text.empty()) {
    return;
  }
  const std::string kind = ascii_lower(entry.text.substr(0, entry.text.find_first_of(blanks)));
  const std::string_view text = trim(std::string_view{entry.text}.substr(kind.size()));
  if (text.empty() || (kind != "table" && kind != "advisory" && kind != "counter")) {
    throw UsageError{
        {.message = fmt::format("{}: \"{:.80}\" is not a lock order entry", origin, entry.text),
         .hint = "Write one per line: table NAME, advisory NAME or counter NAME.",
         .where = where}};
  }

  const auto claim = [&](Ranks& ranks, const std::string& name) {
    require_new(ranks.try_emplace(name, entries_.size()).first->second, entry, where);
  };
  if (kind == "table") {
    const TableName table = parse_table(ascii_lower(text), origin, where);
    claim(tables_[table.name], explicit_schema(table));
  } else if (const std::string name = parse_name(text, where); kind == "counter") {
    claim(counters_, name);
  } else {
    claim(advisory_names_, name);
    advisory_keys_.emplace(AdvisoryKey{name}.number(), entries_.size());
  }
  entries_.push_back(entry);
}

std::vector<std::string> DeclaredOrder::entries() const {
  std::vector<std::string> texts;
  texts.reserve(entries_.size());
  for (const Entry& entry : entries_) {
    texts.push_back(entry.text);
  }
  return texts;
}

Resource DeclaredOrder::table(const TableName& table) const {
  const std::string schema = explicit_schema(table);
  return {.rank = table_rank(table),
          .kind = Resource::Kind::table,
          .name = table.name,
          .schema = schema,
          .label = "table " + (schema.empty() ? table.name : schema + '.' + table.name)};
}

Resource DeclaredOrder::advisory(const AdvisoryKey& key) const {
  Resource resource{
      .kind = key.is_pair() ? Resource::Kind::advisory_pair : Resource::Kind::advisory,
      .key = key.number(),
      .label = "advisory lock " + key.to_string()};
  if (!key.name().empty()) {
    resource.rank = rank_by_name(advisory_names_, key.name());
  } else if (const auto named = advisory_keys_.find(key.number());
             named != advisory_keys_.end() && !key.is_pair()) {
    resource.rank = named->second;
  }
  return resource;
}

Resource DeclaredOrder::counter(std::string_view name) const {
  return {.rank = rank_by_name(counters_, name),
          .kind = Resource::Kind::counter,
          .name = std::string{name},
          .label = fmt::format("counter {}", name)};
}

/// The name itself, or else the longest prefix that is declared.
std::size_t DeclaredOrder::rank_by_name(const Ranks& ranks, std::string_view name) {
  if (ranks.empty()) {
    return Resource::undeclared;
  }
  auto found = ranks.find(name);
  std::string pattern = std::string{name} + '*';
  while (found == ranks.end() && (found = ranks.find(pattern)) == ranks.end()) {
    if (pattern.size() == 1) {
      return Resource::undeclared;
    }
    pattern.erase(pattern.size() - 2, 1);
  }
  return found->second;
}

/// A name without a schema, on either side, matches any schema, unless that is ambiguous.
std::size_t DeclaredOrder::table_rank(const TableName& table) const {
  const auto named = tables_.find(ascii_lower(table.name));
  if (named == tables_.end()) {
    return Resource::undeclared;
  }
  const Ranks& schemas = named->second;
  for (const std::string& schema : {ascii_lower(explicit_schema(table)), std::string{}}) {
    if (const auto found = schemas.find(schema); found != schemas.end()) {
      return found->second;
    }
  }
  return table.schema.empty() && schemas.size() == 1 ? schemas.begin()->second
                                                     : Resource::undeclared;
}

void DeclaredOrder::require_new(std::size_t rank, const Entry& entry,
                                std::source_location where) const {
  if (rank == entries_.size()) {
    return;
  }
  std::string message =
      fmt::format("{}: {} is a repeat of {}", entry.origin, entry.text, entries_[rank].origin);
  if (rank + 1 < entries_.size()) {
    message += fmt::format(", which makes a cycle: it would come both before and after {}",
                           entries_[rank + 1].text);
  }
  throw UsageError{{.message = message, .hint = "List each lock once.", .where = where}};
}

}  // namespace unknot::detail
