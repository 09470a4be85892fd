#include "wire/conversation.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

namespace unknot::tool {
namespace {

constexpr std::size_t max_copy_bytes = 16U << 20U;
constexpr std::size_t max_uuids = 1000;
constexpr std::uint32_t null_length = 0xFFFF'FFFF;

std::vector<std::uint32_t> counted_numbers(Fields& fields, std::size_t size) {
  std::vector<std::uint32_t> numbers;
  for (std::uint32_t left = fields.number(2); left > 0; --left) {
    numbers.push_back(fields.number(size));
  }
  return numbers;
}

std::string_view sqlstate_in(Fields fields) {
  for (char code = fields.bytes(1).front(); code != '\0'; code = fields.bytes(1).front()) {
    if (const std::string_view value = fields.text(); code == 'C') {
      return value;
    }
  }
  return "XX000";
}

}  // namespace

std::optional<std::string> as_uuid(std::string_view field) {
  if (field.size() == 36 && field[8] == '-' &&
      field.find_first_not_of("0123456789abcdef-") == std::string_view::npos) {
    return std::string{field};
  }
  const auto is_text = [](char byte) { return byte >= ' ' && byte <= '~'; };
  if (field.size() != 16 || std::ranges::all_of(field, is_text)) {
    return std::nullopt;
  }
  std::string text;
  for (std::size_t at = 0; at < field.size(); ++at) {
    const bool starts_group = at >= 4 && at <= 10 && at % 2 == 0;
    text += fmt::format("{}{:02x}", starts_group ? "-" : "", static_cast<unsigned char>(field[at]));
  }
  return text;
}

void Conversation::from_client(std::string_view bytes) {
  client_.feed(bytes, [&](char type, Fields fields) { client_message(type, fields); });
}

std::vector<Exchange> Conversation::from_server(std::string_view bytes) {
  std::vector<Exchange> done;
  server_.feed(bytes, [&](char type, Fields fields) { server_message(type, fields, done); });
  return done;
}

void Conversation::client_message(char type, Fields fields) {
  switch (type) {
    case 'Q':
      open_exchange().exchange.requests.push_back(
          {.sql = std::string{fields.text()}, .is_script = true});
      [[fallthrough]];
    case 'S':  // Sync
    case 'F':  // a fast-path function call
      open_exchange().is_closed = true;
      break;
    case 'P': {
      const std::string name{fields.text()};
      const std::string sql{fields.text()};
      prepared_[name] = std::make_shared<Prepared>(Prepared{sql, counted_numbers(fields, 4)});
      break;
    }
    case 'B':
      bind(fields);
      break;
    case 'D':
      if (fields.bytes(1) == "S") {
        open_exchange().described.push_back(prepared_[std::string{fields.text()}]);
      }
      break;
    case 'E':  // resuming a portal adds a request with no SQL
      open_exchange().exchange.requests.push_back(
          std::exchange(portals_[std::string{fields.text()}], {}));
      break;
    case 'C':
      if (fields.bytes(1) == "S") {
        prepared_.erase(std::string{fields.text()});
      }
      break;
    case 'd':
      add_copy_data(fields.rest());
      break;
    default:
      break;
  }
}

void Conversation::server_message(char type, Fields fields, std::vector<Exchange>& done) {
  if (type == 'K') {
    backend_pid_ = static_cast<int>(fields.number(4));
  } else if (type == 'S' && fields.text() == "application_name") {
    application_ = fields.text();
  }
  if (pending_.empty()) {
    return;
  }
  Pending& current = pending_.front();
  switch (type) {
    case 't':
      if (!current.described.empty()) {
        if (const auto& statement = current.described.front()) {
          statement->types = counted_numbers(fields, 4);
        }
        current.described.pop_front();
      }
      break;
    case 'D':
      note_row(fields);
      break;
    case 'C':
      end_statement(fields.text(), "");
      break;
    case 'I':  // an empty query
    case 's':  // a portal with rows left
      end_statement("", "");
      break;
    case 'E':
      end_statement("", sqlstate_in(fields));
      break;
    case 'G':  // during COPY the server ignores a Sync, so the client sends another
      if (!current.exchange.requests.empty() && !current.exchange.requests.back().is_script) {
        current.is_closed = false;
      }
      break;
    case 'Z':
      current.exchange.is_idle = fields.bytes(1) == "I";
      current.exchange.application = application_;
      done.push_back(std::move(current.exchange));
      pending_.pop_front();
      if (done.back().is_idle && pending_.empty()) {
        portals_.clear();
      }
      break;
    default:
      break;
  }
}

void Conversation::bind(Fields fields) {
  Request& request = portals_[std::string{fields.text()}] = {};
  const auto named = prepared_.find(fields.text());
  const std::vector<std::uint32_t> formats = counted_numbers(fields, 2);
  static const Prepared unknown;
  const Prepared& statement = named != prepared_.end() && named->second ? *named->second : unknown;
  request.sql = statement.sql;
  const std::size_t count = fields.number(2);
  for (std::size_t index = 0; index < count; ++index) {
    Parameter& parameter = request.parameters.emplace_back();
    if (const std::uint32_t length = fields.number(4); length != null_length) {
      parameter.value = fields.bytes(length);
    }
    parameter.type = index < statement.types.size() ? statement.types[index] : 0;
    parameter.is_binary = !formats.empty() && formats[std::min(index, formats.size() - 1)] == 1;
  }
}

void Conversation::add_copy_data(std::string_view data) {
  outcome_.copy_is_cut =
      outcome_.copy_is_cut || outcome_.copy_data.size() + data.size() > max_copy_bytes;
  if (!outcome_.copy_is_cut) {
    outcome_.copy_data += data;
  }
}

void Conversation::note_row(Fields fields) {
  for (std::uint32_t left = fields.number(2); left > 0 && outcome_.uuids.size() < max_uuids;
       --left) {
    const std::uint32_t length = fields.number(4);
    if (auto uuid = as_uuid(fields.bytes(length == null_length ? 0 : length))) {
      outcome_.uuids.push_back(std::move(*uuid));
    }
  }
}

void Conversation::end_statement(std::string_view tag, std::string_view sqlstate) {
  outcome_.tag = tag;
  outcome_.sqlstate = sqlstate;
  pending_.front().exchange.outcomes.push_back(std::exchange(outcome_, {}));
}

Conversation::Pending& Conversation::open_exchange() {
  return pending_.empty() || pending_.back().is_closed ? pending_.emplace_back() : pending_.back();
}

}  // namespace unknot::tool
