#include <string_view>
#include <utility>

#include <fmt/core.h>

#include <unknot/error.hpp>

namespace unknot {
namespace {

void append_line(std::string& text, std::string_view label, std::string_view value) {
  if (!value.empty()) {
    text += fmt::format("\n{}: {}", label, value);
  }
}

std::string headline_of(const std::exception_ptr& cause) {
  try {
    std::rethrow_exception(cause);
  } catch (const Error& error) {
    return error.message();
  } catch (const std::exception& error) {
    return error.what();
  } catch (...) {
    return "an exception of unknown type";
  }
}

std::string describe(const Error::Fields& fields) {
  std::string text = fields.message;
  if (!fields.sqlstate.empty()) {
    text += fmt::format(" (SQLSTATE {})", fields.sqlstate);
  }
  append_line(text, "DETAIL", fields.detail);
  append_line(text, "HINT", fields.hint);
  append_line(text, "CONTEXT", fields.context);
  if (fields.cause) {
    append_line(text, "CAUSE", headline_of(fields.cause));
  }
  if (fields.where.line() != 0) {
    append_line(text, "AT", fmt::format("{}:{}", fields.where.file_name(), fields.where.line()));
  }
  return text;
}

}  // namespace

Error::Error(Fields fields)
    : std::runtime_error(describe(fields)),
      fields_(std::make_shared<const Fields>(std::move(fields))) {}

}  // namespace unknot
