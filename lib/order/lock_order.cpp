#include <cerrno>
#include <fstream>
#include <sstream>
#include <system_error>

#include <fmt/core.h>

#include <unknot/error.hpp>
#include <unknot/lock_order.hpp>

#include "order/order_state.hpp"

namespace unknot {
namespace {

constexpr std::size_t max_file_size = 1'000'000;
constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

std::string read_order_file(const std::string& path, std::source_location where) {
  const auto refuse = [&](std::string_view problem) {
    return UsageError{
        {.message = fmt::format("the lock order file {} {}", path, problem), .where = where}};
  };
  std::ifstream file{path, std::ios::binary};
  std::string text(max_file_size + 1, '\0');
  if (!file || file.read(text.data(), std::ssize(text)).bad()) {
    throw refuse("cannot be read: " + std::generic_category().message(errno));
  }
  text.resize(static_cast<std::size_t>(file.gcount()));
  if (text.size() > max_file_size) {
    throw refuse("is over the limit of 1 MB");
  }
  if (text.find('\0') != std::string::npos) {
    throw refuse("holds NUL bytes: save it as UTF-8");
  }
  return text.starts_with(byte_order_mark) ? text.substr(byte_order_mark.size()) : text;
}

}  // namespace

LockOrder::LockOrder() : state_(std::make_shared<detail::OrderState>()) {}

LockOrder::LockOrder(std::initializer_list<std::string_view> entries, std::source_location where)
    : LockOrder() {
  int number = 0;
  for (const std::string_view entry : entries) {
    state_->declared.add_line(entry, fmt::format("entry {}", ++number), where);
  }
}

LockOrder LockOrder::from_file(const std::string& path, std::source_location where) {
  LockOrder order;
  std::istringstream lines{read_order_file(path, where)};
  int number = 0;
  for (std::string line; std::getline(lines, line);) {
    order.state_->declared.add_line(line, fmt::format("{}:{}", path, ++number), where);
  }
  if (order.state_->declared.empty()) {
    throw UsageError{{.message = fmt::format("the lock order file {} declares nothing", path),
                      .hint = "Write one per line: table NAME, advisory NAME or counter NAME.",
                      .where = where}};
  }
  return order;
}

}  // namespace unknot
