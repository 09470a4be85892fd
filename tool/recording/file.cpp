#include "recording/file.hpp"

#include <cstring>
#include <map>

#include <fmt/core.h>
#include <nlohmann/json.hpp>
#include <zlib.h>

#include <unknot/error.hpp>

#include "system/file_descriptor.hpp"
#include "system/files.hpp"

namespace unknot::tool {
namespace {

using Item = nlohmann::json;
using GzipFile = std::unique_ptr<gzFile_s, decltype(&gzclose)>;

constexpr std::string_view heading = "unknot recording ";
constexpr int format_version = 1;
constexpr std::size_t max_file_bytes = std::size_t{8} << 30U;

template <class Element, class Convert>
Item items_of(const Element& elements, const Convert& convert) {
  Item items = Item::array();
  for (const auto& element : elements) {
    items.push_back(convert(element));
  }
  return items;
}

/// A mode is stored by name, so that the file does not depend on the order of an enumeration.
LockMode mode_named(LockTarget::Kind kind, const std::string& name) {
  for (int mode = 0; mode <= static_cast<int>(TableLock::access_exclusive); ++mode) {
    const LockMode table = static_cast<TableLock>(mode);
    const LockMode row = static_cast<RowLock>(mode % 4);
    const LockMode advisory = static_cast<AdvisoryLock>(mode % 2);
    const LockMode of_kind =
        std::array{row, LockMode{KeyInsert{}}, table, advisory}.at(static_cast<std::size_t>(kind));
    if (name_of(of_kind) == name) {
      return of_kind;
    }
  }
  throw std::out_of_range{"lock mode"};
}

/// Many statements share a site, and many sites a line, so the file has each once, by number.
class SiteNumbers {
 public:
  explicit SiteNumbers(const Recording& recording) {
    for (const RecordedTransaction& transaction : recording.transactions) {
      for (const Statement& statement : transaction.statements) {
        add(statement.site);
      }
    }
    for (const RecordedHang& hang : recording.hangs) {
      add(hang.holder.site);
      add(hang.waiter.site);
    }
  }

  [[nodiscard]] std::size_t of(const CallSite& site) const { return sites_.at(&site); }
  [[nodiscard]] Item as_item() const { return {{"lines", line_items_}, {"sites", site_items_}}; }

 private:
  void add(const SharedSite& site) {
    if (site && sites_.emplace(site.get(), sites_.size()).second) {
      const Item stack = items_of(site->stack, [&](const SharedLine& one) { return add(*one); });
      site_items_.push_back(Item::array({stack, site->test}));
    }
  }

  std::size_t add(const CodeLine& code) {
    const auto [entry, is_new] = lines_.emplace(&code, lines_.size());
    if (is_new) {
      line_items_.push_back(
          Item::array({code.file, code.line, code.function, code.excerpt, code.excerpt_start}));
    }
    return entry->second;
  }

  std::map<const CodeLine*, std::size_t> lines_;
  std::map<const CallSite*, std::size_t> sites_;
  Item line_items_ = Item::array();
  Item site_items_ = Item::array();
};

Item statement_as_item(const Statement& statement, const SiteNumbers& sites) {
  const Answer& answer = statement.answer;
  Item item{{"sql", *statement.sql},
            {"tag", answer.tag},
            {"sqlstate", answer.sqlstate},
            {"cells", answer.cells},
            {"copy", statement.copy_data},
            {"freed", statement.freed},
            {"wrote", statement.may_have_written},
            {"times", Item::array({statement.started, statement.ended})}};
  item["parameters"] = items_of(statement.parameters, [](const Parameter& one) {
    return Item::array({one.value ? Item(*one.value) : Item(), one.type, one.is_binary});
  });
  item["columns"] = items_of(
      answer.columns ? *answer.columns : std::vector<AnswerColumn>{},
      [](const AnswerColumn& one) { return Item::array({one.name, one.type, one.is_binary}); });
  item["locks"] = items_of(statement.locks, [](const SeenLock& one) {
    return Item::array(
        {one.kind, name_of(one.mode), one.table, one.row, one.is_own_row, one.advisory_key});
  });
  if (statement.site) {
    item["site"] = sites.of(*statement.site);
  }
  return item;
}

Item head_as_item(const Recording& recording, const SiteNumbers& sites) {
  Item head{{"transactions", recording.transactions.size()},
            {"roles", recording.roles},
            {"locale", recording.locale},
            {"status", recording.command_status}};
  head.update(sites.as_item());
  head["databases"] = items_of(recording.databases, [](const RecordedDatabase& one) {
    const Item names = items_of(one.old_relations, [](const NamedTable& table) {
      return Item::array({table.schema, table.name});
    });
    return Item{{"name", one.name},
                {"relations", names},
                {"dump", one.dump},
                {"statistics", one.has_statistics},
                {"obstacle", one.obstacle}};
  });
  head["sessions"] = items_of(recording.sessions, [](const RecordedSession& one) {
    return Item{{"database", one.database},
                {"settings", items_of(one.settings, [](const auto& setting) {
                   return Item::array({setting.first, setting.second});
                 })}};
  });
  head["tables"] = items_of(recording.tables, [](const RecordedTable& one) {
    return Item::array({one.name.schema, one.name.name, one.is_unlogged, one.has_deferred_trigger});
  });
  head["hangs"] = items_of(recording.hangs, [&](const RecordedHang& one) {
    return Item::array(
        {statement_as_item(one.holder, sites), statement_as_item(one.waiter, sites)});
  });
  head["gaps"] =
      items_of(recording.gaps, [](const Gap& one) { return Item::array({one.kind, one.subject}); });
  return head;
}

/// Throws some std::exception at whatever does not fit the format.
class RecordingReader {
 public:
  explicit RecordingReader(std::string_view items) : unread_(items) {}

  Recording read() {
    const Item head = next_item();
    read_head(head);
    for (auto left = head.at("transactions").get<std::size_t>(); left > 0; --left) {
      const Item item = next_item();
      RecordedTransaction& transaction = recording_.transactions.emplace_back(
          RecordedTransaction{.session = item.at("session"),
                              .application = item.at("application"),
                              .commits = item.at("commits"),
                              .abandoned_at = item.value("abandoned", std::int64_t{0})});
      require(transaction.session < recording_.sessions.size() && !item.at("statements").empty());
      for (const Item& statement : item.at("statements")) {
        transaction.statements.push_back(statement_in(statement));
      }
    }
    require(unread_.empty());
    return std::move(recording_);
  }

 private:
  static void require(bool holds) {
    if (!holds) {
      throw std::out_of_range{"recording"};
    }
  }

  Item next_item() {
    const std::size_t digits = unread_.find('\n');
    const std::size_t length =
        std::stoull(std::string{unread_.substr(0, std::min<std::size_t>(digits, 20))});
    require(digits != std::string_view::npos && length < unread_.size() - digits);
    const std::string_view bytes = unread_.substr(digits + 1, length);
    unread_.remove_prefix(digits + 1 + length);
    return Item::from_cbor(bytes.begin(), bytes.end());
  }

  void read_head(const Item& head) {
    recording_.roles = head.at("roles").get<std::set<std::string>>();
    recording_.locale = head.value("locale", "");
    recording_.command_status = head.value("status", 0);
    read_sites(head);
    for (const Item& one : head.at("databases")) {
      RecordedDatabase& database =
          recording_.databases.emplace_back(RecordedDatabase{.name = one.at("name"),
                                                             .dump = one.at("dump"),
                                                             .has_statistics = one.at("statistics"),
                                                             .obstacle = one.at("obstacle")});
      for (const Item& name : one.at("relations")) {
        database.old_relations.insert({name.at(0), name.at(1)});
      }
    }
    for (const Item& one : head.at("sessions")) {
      RecordedSession& session =
          recording_.sessions.emplace_back(RecordedSession{one.at("database")});
      require(session.database < recording_.databases.size());
      for (const Item& setting : one.at("settings")) {
        session.settings.emplace_back(setting.at(0), setting.at(1));
      }
    }
    recording_.tables.clear();
    for (const Item& one : head.at("tables")) {
      recording_.tables.push_back({{one.at(0), one.at(1)}, one.at(2), one.at(3)});
    }
    require(!recording_.tables.empty());
    for (const Item& one : head.value("hangs", Item::array())) {
      recording_.hangs.push_back({statement_in(one.at(0)), statement_in(one.at(1))});
    }
    for (const Item& one : head.at("gaps")) {
      require(one.at(0).get<unsigned>() <= static_cast<unsigned>(Gap::Kind::too_many_cycles));
      recording_.gaps.insert({one.at(0), one.at(1)});
    }
  }

  void read_sites(const Item& head) {
    std::vector<SharedLine> lines;
    for (const Item& one : head.value("lines", Item::array())) {
      lines.push_back(std::make_shared<CodeLine>(
          CodeLine{one.at(0), one.at(1), one.at(2), one.at(3), one.at(4)}));
    }
    for (const Item& one : head.value("sites", Item::array())) {
      CallSite site{.test = one.at(1)};
      for (const Item& number : one.at(0)) {
        site.stack.push_back(lines.at(number));
      }
      sites_.push_back(std::make_shared<CallSite>(std::move(site)));
    }
  }

  Statement statement_in(const Item& item) {
    const auto& sql = item.at("sql").get_ref<const std::string&>();
    Statement statement{.sql = std::make_shared<std::string>(sql),
                        .form = forms_.form_of(sql),
                        .copy_data = item.at("copy"),
                        .answer = {item.at("tag"), item.at("sqlstate"),
                                   columns_in(item.at("columns")), item.at("cells")},
                        .site = item.contains("site") ? sites_.at(item.at("site")) : nullptr,
                        .freed = item.at("freed"),
                        .may_have_written = item.at("wrote"),
                        .started = item.at("times").at(0),
                        .ended = item.at("times").at(1)};
    for (const Item& one : item.at("parameters")) {
      const Value value = one.at(0).is_null() ? Value{} : one.at(0).get<std::string>();
      statement.parameters.push_back({value, one.at(1), one.at(2)});
    }
    if (!statement.parameters.empty()) {
      statement.sql = texts_.try_emplace(sql, statement.sql).first->second;
    }
    for (const Item& one : item.at("locks")) {
      statement.locks.push_back({one.at(0), mode_named(one.at(0), one.at(1)), one.at(2), one.at(3),
                                 one.at(4), one.at(5)});
      require(statement.locks.back().table < recording_.tables.size());
    }
    return statement;
  }

  std::shared_ptr<const std::vector<AnswerColumn>> columns_in(const Item& items) {
    std::vector<AnswerColumn> columns;
    for (const Item& one : items) {
      columns.push_back({one.at(0), one.at(1), one.at(2)});
    }
    auto& shared = columns_[columns];
    shared = shared ? shared : std::make_shared<std::vector<AnswerColumn>>(columns);
    return shared;
  }

  std::string_view unread_;
  Recording recording_;
  FormCache forms_;
  std::vector<SharedSite> sites_;
  std::map<std::string, std::shared_ptr<const std::string>> texts_;
  std::map<std::vector<AnswerColumn>, std::shared_ptr<const std::vector<AnswerColumn>>> columns_;
};

UsageError unreadable(const std::string& path, std::string_view why, std::string hint) {
  return UsageError{{.message = fmt::format("{} {}", path, why), .hint = std::move(hint)}};
}

UsageError damaged(const std::string& path) {
  return unreadable(path, "is cut short or damaged",
                    "Copy it again as a binary file, or record again.");
}

/// All of it, so that its checksum has been tested before any is believed.
std::string unzipped(const std::string& path) {
  const GzipFile file{gzopen(path.c_str(), "rbe"), &gzclose};
  if (!file) {
    throw unreadable(path, fmt::format("cannot be read: {}", std::strerror(errno)),
                     "Check the name.");
  }
  std::string content;
  std::string chunk(std::size_t{1} << 16U, '\0');
  while (const std::size_t bytes = gzfread(chunk.data(), 1, chunk.size(), file.get())) {
    content.append(chunk, 0, bytes);
    if (!content.starts_with(heading.substr(0, content.size()))) {
      break;
    }
    if (content.size() > max_file_bytes) {
      throw unreadable(path, "holds more than 8 GiB", "Record less at a time.");
    }
  }
  int status = Z_OK;
  gzerror(file.get(), &status);
  if (status != Z_OK && status != Z_ERRNO) {
    throw damaged(path);
  }
  return content;
}

}  // namespace

void save_recording(const Recording& recording, const std::string& path) {
  write_private_file(path, "");
  GzipFile file{gzopen(path.c_str(), "wb3e"), &gzclose};
  const auto put = [&](std::string_view bytes) {
    if (!file || gzfwrite(bytes.data(), 1, bytes.size(), file.get()) != bytes.size()) {
      throw_errno("cannot write " + path);
    }
  };
  const auto put_item = [&](const Item& item) {
    std::string bytes;
    Item::to_cbor(item, bytes);
    put(fmt::format("{}\n", bytes.size()));
    put(bytes);
  };
  put(fmt::format("{}{}\n", heading, format_version));
  const SiteNumbers sites{recording};
  const auto as_item = [&](const Statement& one) { return statement_as_item(one, sites); };
  put_item(head_as_item(recording, sites));
  for (const RecordedTransaction& transaction : recording.transactions) {
    put_item({{"session", transaction.session},
              {"application", transaction.application},
              {"commits", transaction.commits},
              {"abandoned", transaction.abandoned_at},
              {"statements", items_of(transaction.statements, as_item)}});
  }
  if (gzclose(file.release()) != Z_OK) {
    throw_errno("cannot write " + path);
  }
}

Recording load_recording(const std::string& path) {
  const std::string content = unzipped(path);
  if (!content.starts_with(heading)) {
    throw unreadable(path, "is not a recording",
                     "Make one with unknot record --save-recording FILE.");
  }
  const std::string first_line = fmt::format("{}{}\n", heading, format_version);
  if (!content.starts_with(first_line)) {
    throw unreadable(path, "is in a later format than this unknot reads", "Upgrade unknot.");
  }
  try {
    return RecordingReader{std::string_view{content}.substr(first_line.size())}.read();
  } catch (const std::logic_error&) {
    throw damaged(path);
  } catch (const Item::exception&) {
    throw damaged(path);
  }
}

}  // namespace unknot::tool
