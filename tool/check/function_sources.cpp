#include "check/function_sources.hpp"

#include <algorithm>
#include <cctype>

#include "sql/statement_kind.hpp"
#include "sql/tokens.hpp"
#include "system/text_file.hpp"

namespace unknot::tool {
namespace {

// A BEGIN ATOMIC function has no prosrc. A rule's text is cut to its actions.
constexpr std::string_view function_sources_sql = R"(
  SELECT proname, coalesce(pg_get_function_sqlbody(pg_proc.oid), prosrc), 'use',
         lanname IN ('sql', 'plpgsql')
  FROM pg_proc JOIN pg_language ON pg_language.oid = prolang
  WHERE pg_proc.oid >= 16384 AND lanname NOT IN ('c', 'internal')
  UNION ALL
  SELECT relname, text, runs_on, true FROM pg_class JOIN (
    SELECT ev_class, substring(pg_get_ruledef(oid) FROM '\sDO\s(.*)'), 'use'
    FROM pg_rewrite WHERE oid >= 16384
    UNION ALL SELECT tgrelid, tgfoid::regproc::text, 'write' FROM pg_trigger WHERE NOT tgisinternal
    UNION ALL SELECT adrelid, pg_get_expr(adbin, adrelid), 'write' FROM pg_attrdef
    UNION ALL SELECT conrelid, pg_get_expr(conbin, conrelid), 'write' FROM pg_constraint WHERE contype = 'c'
    UNION ALL SELECT polrelid, pg_get_expr(polqual, polrelid), 'use' FROM pg_policy
    UNION ALL SELECT polrelid, pg_get_expr(polwithcheck, polrelid), 'write' FROM pg_policy
    UNION ALL SELECT inhparent, inhrelid::regclass::text, 'use' FROM pg_inherits
    UNION ALL SELECT confrelid, conrelid::regclass::text, 'delete' FROM pg_constraint
              WHERE confdeltype IN ('c', 'n', 'd')
  ) AS reached (relation, text, runs_on) ON relation = pg_class.oid WHERE text IS NOT NULL)";

using SourceWords = std::vector<std::string>;
using WordList = std::initializer_list<std::string_view>;

bool has_any(const SourceWords& words, WordList wanted) {
  return std::ranges::find_first_of(words, wanted) != words.end();
}

bool has_phrase(const SourceWords& words, WordList phrase) {
  return !std::ranges::search(words, phrase).empty();
}

bool has_starting(const SourceWords& words, std::string_view start) {
  return std::ranges::any_of(words,
                             [&](const std::string& word) { return word.starts_with(start); });
}

/// For text that need not be whole SQL, or SQL at all.
void add_loose_words(std::string_view text, SourceWords& words) {
  const auto is_letter = [](unsigned char byte) {
    return std::isalnum(byte) != 0 || byte == '_' || byte >= 0x80;
  };
  for (const auto* start = std::ranges::find_if(text, is_letter); start != text.end();) {
    const auto* end = std::find_if_not(start, text.end(), is_letter);
    words.push_back(lower_case({start, end}));
    start = std::find_if(end, text.end(), is_letter);
  }
}

/// With those of the body of a DO, and of the strings that EXECUTE may run.
void add_words(std::string_view sql, SourceWords& words) {
  const SourceWords own = sql_words(sql);
  words.insert(words.end(), own.begin(), own.end());
  const bool executes = has_any(own, {"execute"});
  std::string previous;
  bool expects_body = false;
  for (const SqlToken& token : scan_sql(sql).tokens) {
    if (token.kind == SqlToken::Kind::word && token.word() == "do") {
      expects_body = previous.empty() || previous == ";";
    } else if (token.kind == SqlToken::Kind::string && std::exchange(expects_body, false) &&
               token.text.starts_with('$')) {
      const std::size_t quote = token.text.find('$', 1) + 1;
      add_words(token.text.substr(quote, token.text.size() - (2 * quote)), words);
    } else if (token.kind == SqlToken::Kind::string && (executes || previous == "do")) {
      add_loose_words(token.text, words);
    }
    previous = token.kind == SqlToken::Kind::comment ? previous : token.word();
  }
}

bool can_run(std::string_view runs_on, const SourceWords& words) {
  if (runs_on == "delete") {
    return has_any(words, {"delete"});
  }
  return runs_on == "use" ||
         has_any(words, {"insert", "update", "delete", "merge", "truncate", "copy"});
}

std::size_t count_definitions(const SourceWords& words) {
  std::size_t count = 0;
  for (std::size_t at = 0; at + 1 < words.size(); ++at) {
    const bool defines = has_any({words[at]}, {"create", "alter", "grant", "revoke"});
    count += defines && !has_any({words[at + 1]}, {"temp", "temporary", "column"}) ? 1U : 0U;
  }
  return count;
}

TableLock strongest_table_lock(const SourceWords& words) {
  const bool is_gentle = has_any(words, {"concurrently", "vacuum", "analyze"}) &&
                         !has_any(words, {"full", "refresh", "drop", "detach"});
  if (is_gentle && (words.front() == "vacuum" || words.front() == "analyze" ||
                    has_any(words, {"concurrently"}))) {
    return TableLock::share_update_exclusive;
  }
  const bool is_strong = has_any(words, {"lock", "truncate", "alter", "drop", "create", "refresh",
                                         "reindex", "cluster", "vacuum", "analyze"});
  return is_strong ? TableLock::access_exclusive : TableLock::row_exclusive;
}

HiddenWork work_in(const std::string& sql, const SourceWords& words) {
  const bool takes_session_lock =
      has_starting(words, "pg_advisory_lock") || has_starting(words, "pg_try_advisory_lock");
  const bool tries = has_starting(words, "pg_try_advisory_");
  return {
      .catches_errors = has_phrase(words, {"exception", "when"}),
      .commits_inside =
          StatementWords{sql}.starts({"call", "do"}) && has_any(words, {"commit", "rollback"}),
      .takes_advisory_lock =
          takes_session_lock || tries || has_starting(words, "pg_advisory_xact_lock"),
      .takes_session_lock = takes_session_lock,
      .frees_advisory_lock = takes_session_lock && has_starting(words, "pg_advisory_unlock"),
      .upserts = has_phrase(words, {"on", "conflict"}),
      .copies = has_any(words, {"copy"}),
      .never_waits = tries || has_any(words, {"nowait"}) || has_phrase(words, {"skip", "locked"}),
      .defines_several_things = count_definitions(words) > 1,
      .strongest_table_lock = strongest_table_lock(words),
      .words = {words.begin(), words.end()}};
}

}  // namespace

FunctionSources::FunctionSources(Connection& connection) {
  for (const Row row : connection.exec(function_sources_sql)) {
    const auto [name, text, runs_on, is_sql] =
        row.as<std::string, std::string, std::string, bool>();
    sources_.emplace(name, Source{text, runs_on, is_sql});
  }
}

const HiddenWork& FunctionSources::hidden_in(const std::string& sql) {
  const auto [entry, is_new] = by_statement_.try_emplace(sql);
  if (!is_new) {
    return entry->second;
  }
  SourceWords words;
  add_words(sql, words);
  std::set<const Source*> followed;
  bool reaches_other_language = false;
  // A word that comes later, such as DELETE in a function, can open what was passed over.
  for (std::size_t known = 0; known < words.size();) {
    known = words.size();
    for (const std::string& word : std::set<std::string>{words.begin(), words.end()}) {
      for (auto [named, end] = sources_.equal_range(word); named != end; ++named) {
        const Source& source = named->second;
        if (!followed.contains(&source) && can_run(source.runs_on, words)) {
          followed.insert(&source);
          reaches_other_language = reaches_other_language || !source.is_sql;
          (source.is_sql ? add_words : add_loose_words)(source.text, words);
        }
      }
    }
  }
  entry->second = work_in(sql, words);
  entry->second.catches_errors = entry->second.catches_errors || reaches_other_language;
  return entry->second;
}

}  // namespace unknot::tool
