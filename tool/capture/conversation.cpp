#include "capture/conversation.hpp"

#include <algorithm>
#include <utility>

#include "recording/values.hpp"

namespace unknot::tool {
namespace {

constexpr std::uint32_t null_length = 0xFFFF'FFFF;

std::vector<std::uint32_t> counted_numbers(Fields& fields, std::size_t size) {
  std::vector<std::uint32_t> numbers;
  for (std::uint32_t left = fields.number(2); left > 0; --left) {
    numbers.push_back(fields.number(size));
  }
  return numbers;
}

/// No format means text, and a single one holds for all.
bool is_binary(const std::vector<std::uint32_t>& formats, std::size_t index) {
  return !formats.empty() && formats[std::min(index, formats.size() - 1)] == 1;
}

std::optional<std::string_view> next_value(Fields& fields) {
  const std::uint32_t length = fields.number(4);
  return length == null_length ? std::nullopt : std::optional{fields.bytes(length)};
}

std::vector<Parameter> bound_parameters_in(Fields& fields) {
  const std::vector<std::uint32_t> formats = counted_numbers(fields, 2);
  std::vector<Parameter> parameters;
  for (std::uint32_t left = fields.number(2); left > 0; --left) {
    parameters.push_back({Value{next_value(fields)}, 0, is_binary(formats, parameters.size())});
  }
  return parameters;
}

std::vector<AnswerColumn> columns_in(Fields fields) {
  std::vector<AnswerColumn> columns;
  for (std::uint32_t left = fields.number(2); left > 0; --left) {
    AnswerColumn& column = columns.emplace_back(AnswerColumn{std::string{fields.text()}});
    fields.bytes(6);  // its table and its number there
    column.type = fields.number(4);
    fields.bytes(6);  // its size and its modifier
    column.is_binary = fields.number(2) == 1;
  }
  return columns;
}

std::string_view sqlstate_in(Fields fields) {
  for (char code = fields.bytes(1).front(); code != '\0'; code = fields.bytes(1).front()) {
    if (const std::string_view value = fields.text(); code == 'C') {
      return value;
    }
  }
  return "XX000";
}

bool is_for_copy(char type) {
  return type == 'd' || type == 'c' || type == 'f';
}

}  // namespace

void Conversation::from_client(std::string_view bytes) {
  client_.feed(bytes, [&](char type, Fields fields) { client_message(type, fields); });
  take_copy_data();
}

std::vector<Exchange> Conversation::from_server(std::string_view bytes) {
  std::vector<Exchange> done;
  server_.feed(bytes, [&](char type, Fields fields) { server_message(type, fields, done); });
  return done;
}

void Conversation::client_message(char type, Fields fields) {
  Message message{.type = type};
  if (type == 'Q') {
    message.parsed.sql = std::make_shared<std::string>(fields.text());
  } else if (type == 'P') {
    message.name = fields.text();
    message.parsed.sql = shared_text(fields.text());
    message.parsed.types = counted_numbers(fields, 4);
  } else if (type == 'B') {
    message.name = fields.text();
    message.source = fields.text();
    message.parameters = bound_parameters_in(fields);
    message.result_formats = counted_numbers(fields, 2);
  } else if (type == 'D' || type == 'C' || type == 'E') {
    message.names_statement = type != 'E' && fields.bytes(1) == "S";
    message.name = fields.text();
  } else if (type == 'd') {
    message.data = fields.rest();
  } else if (type != 'S' && type != 'F' && !is_for_copy(type)) {
    return;  // the server does not answer it
  }
  unread_.push_back(std::move(message));
}

void Conversation::server_message(char type, Fields fields, std::vector<Exchange>& done) {
  switch (type) {
    case 'K':
      backend_pid_ = static_cast<int>(fields.number(4));
      break;
    case 'S':
      if (fields.text() == "application_name") {
        application_ = fields.text();
      }
      break;
    case '1':  // ParseComplete
    case '2':  // BindComplete
    case '3':  // CloseComplete
      acknowledge(std::string_view{"PBC"}.at(static_cast<std::size_t>(type - '1')));
      break;
    case 't':
      if (const Message* message = current('D')) {
        prepared_[message->name].types = counted_numbers(fields, 4);
      }
      break;
    case 'T':
    case 'n':  // no rows will come
      describe(type == 'T' ? shared_columns(columns_in(fields)) : nullptr);
      break;
    case 'D':
      note_row(fields);
      break;
    case 'C':
    case 'I':  // an empty query
    case 's':  // a portal with rows left
      end_statement(type == 'C' ? fields.text() : "", "");
      break;
    case 'E':
      fail(sqlstate_in(fields));
      break;
    case 'G':
      is_copying_ = true;
      take_copy_data();
      break;
    case 'Z':
      done.push_back(end_exchange(fields.bytes(1) == "I"));
      break;
    default:
      break;
  }
}

Conversation::Message* Conversation::current(char type) {
  // Outside a COPY the server drops these without a word.
  while (!unread_.empty() && is_for_copy(unread_.front().type)) {
    unread_.pop_front();
  }
  return !unread_.empty() && unread_.front().type == type ? &unread_.front() : nullptr;
}

void Conversation::acknowledge(char type) {
  Message* message = current(type);
  if (message == nullptr) {
    return;
  }
  if (type == 'P') {
    prepared_[message->name] = std::move(message->parsed);
  } else if (type == 'B') {
    bind(*message);
  } else if (message->names_statement) {
    prepared_.erase(message->name);
  }
  unread_.pop_front();
}

void Conversation::bind(Message& message) {
  Prepared& statement = prepared_[message.source];
  Portal& portal = portals_[message.name] = {{statement.sql, std::move(message.parameters)}};
  std::vector<Parameter>& parameters = portal.request.parameters;
  for (std::size_t index = 0; index < std::min(parameters.size(), statement.types.size());
       ++index) {
    parameters[index].type = statement.types[index];
  }
  if (statement.columns) {
    std::vector<AnswerColumn> columns = *statement.columns;
    for (std::size_t index = 0; index < columns.size(); ++index) {
      columns[index].is_binary = is_binary(message.result_formats, index);
    }
    portal.columns = shared_columns(columns);
  }
}

void Conversation::describe(Columns columns) {
  const Message* message = current('D');
  if (message == nullptr) {
    outcome_.answer.columns = std::move(columns);  // within a simple query
    return;
  }
  if (message->names_statement) {
    prepared_[message->name].columns = std::move(columns);
  } else {
    // A driver that has seen the columns once does not ask again.
    Portal& portal = portals_[message->name];
    portal.columns = columns;
    for (auto& [name, statement] : prepared_) {
      statement.columns = statement.sql == portal.request.sql ? columns : statement.columns;
    }
  }
  unread_.pop_front();
}

void Conversation::note_row(Fields fields) {
  if (++rows_ > Answer::most_rows) {
    return;
  }
  for (std::uint32_t left = fields.number(2); left > 0; --left) {
    pack_cell(next_value(fields), outcome_.answer.cells);
  }
}

/// During a COPY the server reads on past the message that began it, and ignores a Sync.
void Conversation::take_copy_data() {
  if (!is_copying_ || unread_.empty()) {
    return;
  }
  auto next = std::next(unread_.begin());
  for (; is_copying_ && next != unread_.end(); ++next) {
    outcome_.copy_data += next->data;
    is_copying_ = next->type == 'd' || next->type == 'S';
  }
  unread_.erase(std::next(unread_.begin()), next);
}

void Conversation::end_statement(std::string_view tag, std::string_view sqlstate) {
  Outcome outcome = std::exchange(outcome_, {});
  outcome.answer.tag = tag;
  outcome.answer.sqlstate = sqlstate;
  rows_ = 0;
  if (current('Q') != nullptr) {
    script_outcomes_.push_back(std::move(outcome));
  } else if (const Message* message = current('E')) {
    // A portal that is resumed has had its request recorded.
    Portal portal = std::exchange(portals_[message->name], {});
    if (portal.request.sql) {
      outcome.answer.columns = portal.columns;
      portal.request.outcomes.push_back(std::move(outcome));
      exchange_.requests.push_back(std::move(portal.request));
    }
    unread_.pop_front();
  }
}

void Conversation::fail(std::string_view sqlstate) {
  if (backend_pid_ == 0) {
    login_error_ = sqlstate;
  }
  is_copying_ = false;
  const bool is_simple = current('Q') != nullptr || current('F') != nullptr;
  skips_to_sync_ = !is_simple;
  exchange_.has_failed = true;
  end_statement("", sqlstate);
}

Exchange Conversation::end_exchange(bool is_idle) {
  // After an error the server discards all up to a Sync, a simple query included.
  const bool skips = std::exchange(skips_to_sync_, false);
  while (!unread_.empty()) {
    const Message message = std::move(unread_.front());
    unread_.pop_front();
    if (message.type == 'Q' && !skips) {
      exchange_.requests.push_back({message.parsed.sql, {}, true, std::move(script_outcomes_)});
    }
    if (message.type == 'S' || (!skips && (message.type == 'Q' || message.type == 'F'))) {
      break;
    }
  }
  script_outcomes_.clear();
  if (is_idle) {
    portals_.clear();
  }
  exchange_.is_idle = is_idle;
  exchange_.application = application_;
  return std::exchange(exchange_, {});
}

std::shared_ptr<const std::string> Conversation::shared_text(std::string_view sql) {
  if (const auto known = texts_.find(sql); known != texts_.end()) {
    return known->second;
  }
  const auto text = std::make_shared<const std::string>(sql);
  return texts_[*text] = text;
}

Conversation::Columns Conversation::shared_columns(const std::vector<AnswerColumn>& columns) {
  Columns& shared = columns_[columns];
  shared = shared ? shared : std::make_shared<std::vector<AnswerColumn>>(columns);
  return shared;
}

}  // namespace unknot::tool
